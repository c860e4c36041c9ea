import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import plugin from "./index.js";
import { hooksOf, load } from "./testdata/helpers.js";

test("registers these hooks and no other", async (t) => {
  const { hooks } = await load(t);
  assert.deepEqual([...hooks.keys()].sort(), [
    "after_compaction", "after_tool_call", "agent_end", "before_compaction", "before_tool_call", "llm_input",
    "llm_output", "message_received", "session_end", "session_start", "subagent_ended", "subagent_spawned",
  ]);
});

test("uses no part of the API that could change what the gateway does", async (t) => {
  const { gateway } = await load(t);
  const used = new Set();
  const watch = (object) => new Proxy(object, { get: (target, name) => (used.add(name), target[name]) });
  gateway.api.runtime = watch({ ...gateway.api.runtime, events: watch(gateway.api.runtime.events) });
  const { service } = gateway.register({ register: (api) => plugin.register(watch(api)) });
  service.start();
  await service.stop();
  assert.deepEqual([...used].sort(), [
    "config", "events", "logger", "on", "onAgentEvent", "onSessionTranscriptUpdate", "pluginConfig",
    "registerService", "registrationMode", "runtime", "version",
  ]);
});

test("leaves the runtime alone where OpenClaw has none", async (t) => {
  const { gateway } = await load(t);
  gateway.api.runtime = undefined;
  for (const mode of ["cli-metadata", "setup-only"]) assert.equal(gateway.register(plugin, mode).hooks.size, 0);
});

test("embeds exactly the shipped files", () => {
  const embedded = fs.readFileSync(new URL("embed.go", import.meta.url), "utf8").match(/go:embed (.*)/)[1].split(" ");
  const shipped = fs.readdirSync(import.meta.dirname).filter((name) => /(?<!\.test)\.js(on)?$/.test(name));
  assert.deepEqual(embedded.sort(), shipped.sort());
});

test("never sends history, a system prompt or a config", async (t) => {
  const { recorder, hooks, emit, service } = await load(t);
  service.start();
  const planted = "PLANTED";
  const event = { runId: "r", lastAssistant: { content: planted, usage: { input: 7 } } };
  for (const name of ["messages", "historyMessages", "systemPrompt", "prompt", "tools", "assistantTexts"]) event[name] = [planted];
  const ctx = { senderId: "1001", config: planted, cfg: planted, replyToBody: planted, addedLater: planted };
  for (const hook of hooks.keys()) assert.equal(emit(hook, event, ctx), undefined);
  emit("@transcript_update", { messageId: "m", message: { role: "user" }, target: planted });
  emit("@transcript_update", { sessionKey: planted });
  emit("@agent_event", { stream: "assistant", data: { phase: "end", delta: planted } });
  emit("@agent_event", { stream: "lifecycle", data: { phase: "finishing", error: planted } });
  emit("@agent_event", { stream: "lifecycle", data: { phase: "end", terminalReply: planted } });
  emit("@agent_event", { stream: "approval", data: { phase: "resolved" } });
  await service.stop();

  assert.doesNotMatch(recorder.lines.join(), /PLANTED/);
  assert.deepEqual(hooksOf(recorder), [...hooks.keys(), "@transcript_update", "@agent_event", "@agent_event", "@goodbye"]);
  const sent = (hook) => recorder.envelopes.find((e) => e.hook === hook);
  assert.deepEqual(sent("llm_input").event, { runId: "r" });
  assert.deepEqual(sent("llm_input").ctx, { senderId: "1001" });
  assert.deepEqual(sent("llm_output").event, { runId: "r", lastAssistant: { usage: { input: 7 } } });
});

test("sends another plugin's context, bounded", async (t) => {
  const { recorder, emit, service } = await load(t);
  service.start();
  const data = { pluginId: "tickets", schema: "ticket", version: 1, context: { id: "OPS-7" } };
  emit("@agent_event", { runId: "r", stream: "tickets.clawtrail", data: { ...data, more: "PLANTED", tooLarge: true } });
  emit("@agent_event", { runId: "r", stream: "tickets.clawtrail", data: { ...data, context: { id: "x".repeat(9000) } } });
  emit("@agent_event", { runId: "r", stream: "tickets.progress", data });
  await service.stop();
  assert.deepEqual(recorder.envelopes.map((e) => e.event.data), [data, { pluginId: "tickets", tooLarge: true }, undefined]);
});

test("sends an event as it was, and leaves it as it is", async (t) => {
  const { recorder, emit, service } = await load(t);
  service.start();
  const params = { command: "before\n\u2028é" };
  emit("before_tool_call", Object.freeze({ params }));
  params.command = "after";
  emit("llm_output", Object.freeze({ messages: [], lastAssistant: Object.freeze({ content: [] }) }));
  await service.stop();
  assert.deepEqual(recorder.envelopes.map((e) => e.event), [{ params: { command: "before\n\u2028é" } }, { lastAssistant: {} }, {}]);
});

test("counts what cannot be serialised, and never throws", async (t) => {
  const { recorder, gateway, emit, service } = await load(t);
  service.start();
  gateway.api.logger.warn = () => assert.fail("a broken logger");
  const circular = {};
  circular.self = circular;
  const throwing = { get runId() { throw new Error("no"); }, get stream() { throw new Error("no"); } };
  emit("session_start");
  for (const event of [circular, { n: 1n }, throwing]) assert.equal(emit("after_tool_call", event), undefined);
  emit("after_tool_call", {}, throwing);
  emit("@agent_event", throwing);
  emit("session_end", null, null);
  await service.stop();
  assert.deepEqual(hooksOf(recorder), ["session_start", "@dropped", "session_end", "@goodbye"]);
  assert.partialDeepStrictEqual(recorder.envelopes[1].event, { count: 5, reason: "unserialisable" });
});
