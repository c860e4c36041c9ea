#!/usr/bin/env node
// Plays `clawtrail serve`: notes in its home how it was started, and what it was sent.
import fs from "node:fs";
import { MockRecorder } from "../../e2e/rig/mock-recorder.mjs";

const args = process.argv.slice(2);
const home = args[2];
const note = (name, row) => fs.appendFileSync(`${home}/${name}`, `${JSON.stringify(row)}\n`);
note("starts", { pid: process.pid, time: Date.now(), args, config: process.env.OPENCLAW_CONFIG_PATH });
if (fs.existsSync(`${home}/status`)) process.exit(Number(fs.readFileSync(`${home}/status`, "utf8")));

fs.rmSync(`${home}/ingest.sock`, { force: true });
const recorder = await new MockRecorder().listen(`${home}/ingest.sock`);
recorder.envelopes = { push: (envelope) => note("envelopes", envelope) };
console.error("recording");
process.stdin.resume().on("end", () => {
  note("ends", { pid: process.pid });
  process.exit(0);
});
