#!/usr/bin/env node
// Times the policy's decisions, in ms, by built-in rules, through the real plugin and socket, while the turns around them are recorded.
// usage: policy.mjs [--seed N] [--calls N] CLAWTRAIL_BINARY
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { StandIn } from "../../e2e/rig/stand-in.mjs";
import plugin from "../../plugin/index.js";
import { turns } from "./turns.mjs";

const { values: opt, positionals: [binary] } = parseArgs({
  allowPositionals: true,
  options: { seed: { type: "string", default: "1" }, calls: { type: "string", default: "3000" } },
});
// A model takes far longer than this to answer.
const MODEL_MS = 5;
// Every twentieth call reads a key. No command is run.
const DENIED = { command: "cat ~/.ssh/id_ed25519" };
const home = fs.mkdtempSync(path.join(os.tmpdir(), "policy-"));
process.on("exit", () => fs.rmSync(home, { recursive: true }));
const list = (...args) => execFileSync(binary, [...args, "--json", "--home", home], { encoding: "utf8", maxBuffer: Infinity })
  .split("\n").filter(Boolean).map((line) => JSON.parse(line));

const rules = list("rules", "list").filter((rule) => rule.posture === "enforce-capable").map((rule) => rule.id);
fs.writeFileSync(path.join(home, "config.toml"), `[policy]\nmode = "enforce"\nrules = ${JSON.stringify(rules)}\n`);
const recorder = spawn(binary, ["serve", "--home", home, "--state-dir", home, "--parent-pipe"], { stdio: ["pipe", "ignore", "inherit"] });
const ended = once(recorder, "exit");
const socket = path.join(home, "ingest.sock");
while (!fs.existsSync(socket) && recorder.exitCode === null) await sleep(10);
const { emit, service } = new StandIn({ pluginConfig: { socket } }).register(plugin);
service.start();
await service.stop(); // by which the recorder has said that the policy is on
service.start();

// The floor is a line's trip through cat, after the same pause. It shows how much of the tail is the machine's.
const echo = spawn("cat");
const [times, floors] = [[], []];
let [expected, blocked] = [0, 0];
for (const turn of turns(Number(opt.seed))) {
  for (const [hook, event, ctx] of turn) {
    if (event.message?.role === "assistant") await sleep(MODEL_MS);
    if (hook !== "before_tool_call") {
      emit(hook, event, ctx);
      continue;
    }
    const call = times.length % 20 === 19 ? (expected++, { ...event, params: DENIED }) : event;
    const start = performance.now();
    const answer = await emit(hook, call, ctx);
    times.push(performance.now() - start);
    if (answer?.block) blocked++;
  }
  await sleep(MODEL_MS);
  const sent = performance.now();
  echo.stdin.write("\n");
  await once(echo.stdout, "data");
  floors.push(performance.now() - sent);
  if (times.length >= Number(opt.calls)) break;
}
await service.stop();
echo.stdin.end();
recorder.stdin.end();
await ended;

const [denied, failed] = ["denied", "failed"].map((action) => list("events", "--action", `policy.${action}`).length);
if (blocked !== expected || denied !== expected || failed > 0) {
  throw new Error(`${blocked} of ${expected} blocked, ${denied} recorded as denied, ${failed} failed open`);
}
const spread = (all) => Object.fromEntries(Object.entries({ median: 0.5, p90: 0.9, p99: 0.99, longest: 1 })
  .map(([name, share]) => [name, all.toSorted((a, b) => a - b)[Math.ceil(share * all.length) - 1]]));
console.log(JSON.stringify({ rules: rules.length, decision: spread(times), floor: spread(floors) }));
