#!/usr/bin/env node
// A stand-in for the `claude` program, as OpenClaw's claude-cli backend drives it over stdio.
// It has no model and runs nothing: each turn replays the `cli` replies of the scenario's step
// whose text the prompt holds. A reply is {text?, tool?: {name, input, result, isError?}, usage}.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";

const args = process.argv.slice(2);
if (args.includes("--version")) {
  console.log("2.1.200 (Claude Code)");
  process.exit(0);
}
const option = (name) => (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
const readJson = (file) => JSON.parse(fs.readFileSync(file, "utf8"));
const { steps } = readJson(path.join(import.meta.dirname, "../scenarios/claude-cli.json"));
const session = option("--session-id") ?? option("--resume") ?? randomUUID();
const send = (message) => console.log(JSON.stringify({ ...message, session_id: session }));
const waiting = new Map();
let hooks;

// OpenClaw resumes a session only if the program has kept a transcript of it.
function keep(message) {
  const dir = path.join(os.homedir(), ".claude/projects", process.cwd().replaceAll(/[^a-z\d]/gi, "-"));
  fs.mkdirSync(dir, { recursive: true });
  const line = { ...message, uuid: randomUUID(), timestamp: new Date().toISOString() };
  fs.appendFileSync(path.join(dir, `${session}.jsonl`), `${JSON.stringify(line)}\n`);
  if (message.type === "assistant" || Array.isArray(message.message.content)) send({ ...line, parent_tool_use_id: null });
}

// Returns the reason why the gateway refuses the call, if it does.
async function refusal(id, { name, input }) {
  if (!hooks?.PreToolUse) return undefined;
  const request = {
    subtype: "hook_callback", callback_id: hooks.PreToolUse[0].hookCallbackIds[0], tool_use_id: id,
    input: { hook_event_name: "PreToolUse", tool_name: name, tool_input: input, cwd: process.cwd() },
  };
  const answer = await new Promise((resolve) => {
    waiting.set(id, resolve);
    send({ type: "control_request", request_id: id, request });
  });
  return answer?.hookSpecificOutput?.permissionDecisionReason;
}

// The gateway's own tools are served by the MCP server that it names on the command line.
async function callGateway({ name, input }) {
  const { url, headers } = readJson(option("--mcp-config")).mcpServers.openclaw;
  const filled = JSON.parse(JSON.stringify(headers), (_, v) => (typeof v === "string" ? v.replaceAll(/\$\{(\w+)\}/g, (_m, key) => process.env[key] ?? "") : v));
  const response = await fetch(url, {
    method: "POST", headers: { ...filled, "content-type": "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: name.replace("mcp__openclaw__", ""), arguments: input } }),
  });
  return (await response.json()).result.content;
}

async function turn(message) {
  const prompt = JSON.stringify(message.content);
  const [step] = steps.filter((s) => s.cli && prompt.includes(s.text)).sort((a, b) => prompt.lastIndexOf(b.text) - prompt.lastIndexOf(a.text));
  const replies = step?.cli ?? [{ text: "NO_REPLY", usage: { input_tokens: 7, output_tokens: 1 } }];
  const total = {};
  send({ type: "system", subtype: "init", tools: ["Bash", "Read", "Write", "Edit"] });
  keep({ type: "user", message: { role: "user", content: prompt } });
  for (const [n, { text, tool, usage }] of replies.entries()) {
    const id = `toolu_${step?.id}_${n}`;
    const content = [tool ? { type: "tool_use", id, name: tool.name, input: tool.input } : { type: "text", text }];
    for (const [name, tokens] of Object.entries(usage)) total[name] = (total[name] ?? 0) + tokens;
    keep({ type: "assistant", message: { id: `msg_${step?.id}_${n}`, role: "assistant", model: option("--model"), content, usage, stop_reason: tool ? "tool_use" : "end_turn" } });
    if (!tool) continue;
    const refused = await refusal(id, tool);
    const result = { type: "tool_result", tool_use_id: id, content: refused ?? tool.result ?? await callGateway(tool), is_error: Boolean(refused ?? tool.isError) };
    keep({ type: "user", message: { role: "user", content: [result] } });
  }
  send({ type: "result", subtype: "success", is_error: false, num_turns: replies.length, result: replies.at(-1).text, stop_reason: "end_turn", usage: total });
}

for await (const line of createInterface({ input: process.stdin })) {
  const { type, request, request_id: id, response, message } = JSON.parse(line);
  if (type === "control_request") {
    hooks ??= request.hooks;
    send({ type: "control_response", response: { subtype: "success", request_id: id, response: {} } });
  } else if (type === "control_response") {
    waiting.get(response.request_id)?.(response.response);
  } else if (type === "user") {
    void turn(message);
  }
}
