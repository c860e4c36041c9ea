#!/usr/bin/env node
// Prints the gateway thread's CPU time for each envelope in µs, against a sink that acknowledges every read.
// usage: thread.mjs [--seed N] SOCKET
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { setImmediate as tick } from "node:timers/promises";
import { parseArgs } from "node:util";
import { startPlugin, until } from "./plugin.mjs";
import { turns } from "./turns.mjs";

const { values: opt, positionals: [socket] } = parseArgs({ allowPositionals: true, options: { seed: { type: "string", default: "1" } } });
const events = [...turns(Number(opt.seed), 20_000)].flat();

// With one turn of the event loop after each envelope.
async function threadTime(emit, finish) {
  const start = process.threadCpuUsage();
  for (const [hook, event, ctx] of events) {
    emit(hook, event, ctx);
    await tick();
  }
  await finish();
  const { user, system } = process.threadCpuUsage(start);
  return (user + system) / events.length;
}

const sink = spawn(process.execPath, [path.join(import.meta.dirname, "sink.mjs"), socket], { stdio: ["pipe", "ignore", "inherit"] });
await until(socket, () => fs.existsSync(socket));
const [floors, ours] = [[], []];
for (let round = 0; round < 5; round++) {
  const raw = net.connect(socket);
  await once(raw, "connect");
  floors.push(await threadTime((hook, event, ctx) => raw.write(`${JSON.stringify({ time: Date.now(), hook, event, ctx })}\n`), () => once(raw.end(), "close")));
  const gateway = await startPlugin(socket);
  ours.push(await threadTime(gateway.emit, gateway.stop));
}
sink.stdin.end();
const median = (list) => list.sort((a, b) => a - b)[list.length >> 1];
console.log(JSON.stringify({ plugin: median(ours), floor: median(floors) }));
