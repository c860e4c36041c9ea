#!/usr/bin/env node
// Replays the gateway's rows of a capture through the real plugin, and prints what it sends.
// usage: replay.mjs CAPTURE_DIR > envelopes.jsonl
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import plugin from "../../plugin/index.js";
import { MockRecorder } from "./mock-recorder.mjs";
import { StandIn } from "./stand-in.mjs";

const read = (name) => fs.readFileSync(path.join(process.argv[2], name), "utf8").trim().split("\n").map((line) => JSON.parse(line));
const rows = [...read("hooks.jsonl"), ...read("streams.jsonl")].sort((a, b) => a.n - b.n);
const service = rows.find((row) => row.hook === "@service_start");

const dir = fs.mkdtempSync(path.join(os.tmpdir(), "replay-"));
const socket = path.join(dir, "ingest.sock");
const recorder = await new MockRecorder().listen(socket);
const gateway = new StandIn({ version: service.event.version, pluginConfig: { socket } });
const registrations = new Map();

for (const { hook, event, ctx, time, pid, reg } of rows) {
  if (pid !== service.pid) continue;
  Date.now = () => Date.parse(time);
  if (hook === "@register") registrations.set(reg, gateway.register(plugin, event.mode));
  else if (hook === "@service_start") registrations.get(reg).service.start();
  else if (hook === "@service_stop") await registrations.get(reg).service.stop();
  // The capture heard each agent event once for every registration on 2026.7; OpenClaw emitted it once.
  else if (hook !== "@agent_event" || reg === service.reg) registrations.get(reg).emit(hook, event, ctx);
}
recorder.close();
fs.rmSync(dir, { recursive: true });

// The boot id and pid would differ on each replay.
const hello = { ...recorder.hellos[0], boot: `capture-${service.event.version}`, pid: service.pid };
console.log([JSON.stringify(hello), ...recorder.lines.slice(1)].join("\n"));
