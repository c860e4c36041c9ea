#!/usr/bin/env node
// Measures live recording through the real plugin and socket. Without a binary, only the gateway's side.
// usage: run.mjs [--seed N] [--envelopes N] [CLAWTRAIL_BINARY]
import { spawn } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setImmediate as tick, setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { StandIn } from "../../e2e/rig/stand-in.mjs";
import plugin from "../../plugin/index.js";
import { turns } from "./turns.mjs";

const { values: opt, positionals: [binary] } = parseArgs({
  allowPositionals: true,
  options: { seed: { type: "string", default: "1" }, envelopes: { type: "string", default: "100000" } },
});
const BURST = 10_000;
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "live-"));
process.setMaxListeners(0).on("exit", () => fs.rmSync(scratch, { recursive: true }));

// Whole turns, of at least `count` envelopes together.
function generate(count) {
  const list = [];
  for (const turn of turns(Number(opt.seed))) {
    list.push(turn);
    if ((count -= turn.length) <= 0) return list;
  }
}

async function until(what, test) {
  for (const end = performance.now() + 120_000; !test(); await sleep(1)) {
    if (performance.now() > end) throw new Error(`timed out waiting for ${what}`);
  }
}

// Starts a server that ends with its stdin, and returns the function that stops it.
async function serve(socket, command, ...args) {
  const child = spawn(command, args, { stdio: ["pipe", "ignore", "inherit"] });
  const exited = once(child, "exit");
  await until(socket, () => fs.existsSync(socket) || child.exitCode !== null);
  if (child.exitCode !== null) throw new Error(`${command} ended with status ${child.exitCode}`);
  return () => child.stdin.end() && exited;
}

// The newest acknowledgement that the plugin has read, overheard on its socket.
let acked;
subscribe("net.client.socket", ({ socket }) => socket.on("data", (text) => {
  const at = text.lastIndexOf(":");
  if (text.endsWith("}\n") && at >= 0) acked = parseInt(text.slice(at + 1), 10);
}));

async function startPlugin(socket) {
  delete globalThis[Symbol.for("clawtrail.producer.v1")];
  acked = undefined;
  const gateway = new StandIn({ pluginConfig: { socket } });
  gateway.api.logger = console;
  const { emit, service } = gateway.register(plugin);
  service.start();
  await until("the handshake", () => acked === 0);
  return { emit, stop: service.stop };
}

// The CPU time of this thread for each event in µs, with one turn of the event loop after each batch.
async function threadTime(batches, emit, finish) {
  const start = process.threadCpuUsage();
  for (const batch of batches) {
    for (const [hook, event, ctx] of batch) emit(hook, event, ctx);
    await tick();
  }
  await finish();
  const { user, system } = process.threadCpuUsage(start);
  return (user + system) / batches.flat().length;
}

const line = (hook, event, ctx) => `${JSON.stringify({ time: Date.now(), hook, event, ctx })}\n`;
const median = (list) => list.sort((a, b) => a - b)[list.length >> 1];

async function measureThread() {
  const socket = path.join(scratch, "sink.sock");
  const stop = await serve(socket, process.execPath, path.join(import.meta.dirname, "sink.mjs"), socket);
  const byTurn = generate(20_000);
  const byEvent = byTurn.flat().map((event) => [event]);
  console.log("Gateway thread, CPU time for each envelope (median of 5, against a sink that acknowledges every read)");
  for (const [pace, batches] of Object.entries({ "a turn each tick": byTurn, "an envelope each tick": byEvent })) {
    const [floors, ours] = [[], []];
    for (let round = 0; round < 5; round++) {
      const raw = net.connect(socket);
      await once(raw, "connect");
      floors.push(await threadTime(batches, (...event) => raw.write(line(...event)), () => once(raw.end(), "close")));
      const gateway = await startPlugin(socket);
      ours.push(await threadTime(batches, gateway.emit, gateway.stop));
    }
    const [floor, our] = [median(floors), median(ours)];
    console.log(`  ${pace}: plugin ${our.toFixed(1)} µs, floor (stringify and write) ${floor.toFixed(1)} µs, ratio ${(our / floor).toFixed(2)}`);
  }
  const children = [];
  const perProcess = await threadTime(byEvent.slice(0, 200), (...event) => {
    const child = spawn("cat", { stdio: ["pipe", "ignore", "ignore"] });
    child.stdin.end(line(...event));
    children.push(once(child, "close"));
  }, () => Promise.all(children));
  console.log(`  a process for each envelope: ${perProcess.toFixed(0)} µs`);
  await stop();
}

// Sends the batches to a new recorder, a tick each, and counts what its ledger then holds.
async function record(name, batches) {
  const home = path.join(scratch, name);
  const socket = path.join(home, "ingest.sock");
  const stop = await serve(socket, binary, "serve", "--home", home, "--state-dir", scratch, "--parent-pipe");
  const gateway = await startPlugin(socket);
  const start = performance.now();
  let sent = 0;
  for (const batch of batches) {
    await until("room in the queue", () => sent - acked < BURST);
    for (const [hook, event, ctx] of batch) gateway.emit(hook, event, ctx);
    sent += batch.length;
    await tick();
  }
  await until("the last acknowledgement", () => acked === sent).catch((error) => console.error(error.message));
  const result = { sent, acked, seconds: (performance.now() - start) / 1000, events: 0, bytes: 0, commands: 0 };
  await gateway.stop();
  await stop();

  const reader = spawn(binary, ["events", "--json", "--home", home], { stdio: ["ignore", "pipe", "inherit"] });
  for await (const json of createInterface({ input: reader.stdout })) {
    result.events++;
    result.bytes += Buffer.byteLength(json);
    if (JSON.parse(json).event.action === "command.executed") result.commands++;
  }
  const commands = batches.flat().filter(([hook]) => hook === "after_tool_call").length;
  console.log(`${name}: ${result.acked} of ${sent} envelopes acknowledged; ${result.commands} of ${commands} commands in the ledger`);
  if (result.acked !== sent || result.commands !== commands) process.exitCode = 1;
  return result;
}

await measureThread();
if (binary) {
  const { events, bytes, seconds } = await record("steady", generate(Number(opt.envelopes)));
  console.log(`  ${events} events of ${Math.round(bytes / events)} B in ${seconds.toFixed(2)} s: ${Math.round(events / seconds)} durable events/s`);
  const burst = await record("burst", [generate(BURST).flat()]);
  console.log(`  emitted in one tick: ${burst.sent - burst.acked} lost, durable after ${burst.seconds.toFixed(2)} s`);
}
