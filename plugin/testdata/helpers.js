import { spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MockRecorder } from "../../e2e/rig/mock-recorder.mjs";
import { StandIn } from "../../e2e/rig/stand-in.mjs";
import plugin from "../index.js";

process.setMaxListeners(0); // each test has a producer of its own

export async function until(test) {
  for (const end = performance.now() + 20_000; !test(); await sleep(5)) {
    if (performance.now() > end) throw new Error(`timed out waiting for ${test}`);
  }
}

// Returns a scratch directory, a socket address in it, and a recorder that is not yet listening.
export function scratch(t) {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), "plugin-"));
  const recorder = new MockRecorder();
  t.after(() => {
    recorder.close();
    fs.rmSync(dir, { recursive: true, maxRetries: 5 });
  });
  return { dir, recorder, socket: path.join(dir, "ingest.sock") };
}

// Loads the plugin as if in a new process, with an outside recorder.
export async function load(t, { listen = true, mode = "serve", queueBytes, ...options } = {}) {
  delete globalThis[Symbol.for("clawtrail.producer.v1")];
  const { recorder, socket } = scratch(t);
  recorder.mode = mode;
  if (listen) await recorder.listen(socket);
  const gateway = new StandIn({ pluginConfig: { socket, queueBytes }, ...options });
  return { recorder, socket, gateway, ...gateway.register(plugin) };
}

// Runs `body` in a real process in which the plugin is registered, with `emit` and `service` in scope.
export function host(t, options, body) {
  const source = `
    import { StandIn } from "${import.meta.resolve("../../e2e/rig/stand-in.mjs")}";
    import plugin from "${import.meta.resolve("../index.js")}";
    const gateway = new StandIn(${JSON.stringify(options)});
    gateway.api.logger = { info: console.log, warn: console.log };
    const { emit, service } = gateway.register(plugin);
    ${body}`;
  const child = spawn(process.execPath, ["--input-type=module", "--eval", source], { stdio: ["pipe", "pipe", "inherit"] });
  child.output = "";
  child.stdout.on("data", (text) => { child.output += text; });
  t.after(() => child.kill("SIGKILL"));
  return child;
}

export const hooksOf = (recorder) => recorder.envelopes.map((e) => e.hook);

// Returns a reader of what testdata/recorder.js noted in its home.
export const notesIn = (dir) => (name) => (fs.existsSync(`${dir}/${name}`) ? fs.readFileSync(`${dir}/${name}`, "utf8").split("\n").slice(0, -1).map((line) => JSON.parse(line)) : []);
