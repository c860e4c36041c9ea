#!/usr/bin/env node
// Sends synthetic turns through the real plugin to a running recorder, and fails unless all are acknowledged.
// They go as fast as they are taken, or all in one tick, or so many envelopes a second.
// usage: send.mjs [--seed N] [--envelopes N] [--burst | --rate N] SOCKET
import { setImmediate as tick, setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { acked, startPlugin, until } from "./plugin.mjs";
import { turns } from "./turns.mjs";

const { values: opt, positionals: [socket] } = parseArgs({
  allowPositionals: true,
  options: { seed: { type: "string", default: "1" }, envelopes: { type: "string", default: "100000" }, burst: { type: "boolean" }, rate: { type: "string" } },
});
const WINDOW = 10_000; // of envelopes that await their acknowledgement

const made = turns(Number(opt.seed), Number(opt.envelopes));
const batches = opt.rate ? made : opt.burst ? [[...made].flat()] : [...made];
const gateway = await startPlugin(socket);
const start = performance.now();
let [sent, commands] = [0, 0];
for (const batch of batches) {
  await until("room in the queue", () => sent - acked < WINDOW);
  for (const [hook, event, ctx] of batch) {
    gateway.emit(hook, event, ctx);
    if (hook === "after_tool_call") commands++;
  }
  sent += batch.length;
  await (opt.rate ? sleep(Math.max(1, start + sent / Number(opt.rate) * 1000 - performance.now())) : tick());
}
await until("the last acknowledgement", () => acked === sent);
console.log(JSON.stringify({ commands, seconds: (performance.now() - start) / 1000 }));
await gateway.stop();
