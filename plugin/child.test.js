import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { host, notesIn, scratch, until } from "./testdata/helpers.js";

// Emits a hook for each write to its stdin, and ends when that closes.
const GATEWAY = 'service.start(); process.stdin.on("data", () => emit("session_start"));';

function install(t, { binary = path.join(import.meta.dirname, "testdata/recorder.js"), status, outside } = {}) {
  const { dir, socket, recorder } = scratch(t);
  fs.writeFileSync(`${dir}/recorder.json`, JSON.stringify({ socket, binary, home: dir, stateDir: "/state dir", configPath: "/config.json", outside }));
  if (status) fs.writeFileSync(`${dir}/status`, String(status));
  return { dir, socket, recorder, notes: notesIn(dir) };
}

test("starts the recorder in its own process group, and leaves no orphan when killed", async (t) => {
  const { dir, notes } = install(t);
  const gateway = host(t, { rootDir: dir }, GATEWAY);
  await until(() => gateway.output.includes("clawtrail: recording"));
  const [{ pid, args, config }] = notes("starts");
  assert.deepEqual(args, ["serve", "--home", dir, "--state-dir", "/state dir", "--parent-pipe"]);
  assert.equal(config, "/config.json");
  assert.ok(process.kill(-pid, 0), "it leads a process group");
  gateway.kill("SIGKILL");
  await until(() => notes("ends").length);
});

test("keeps one recorder across a reload, and does not keep the gateway alive", async (t) => {
  const { dir, notes } = install(t);
  const gateway = host(t, { rootDir: dir }, `
    service.start(); await service.stop();
    const next = gateway.register(plugin);
    next.service.start(); next.emit("session_start"); await next.service.stop();`);
  assert.deepEqual(await once(gateway, "close"), [0, null]);
  await until(() => notes("ends").length);
  assert.equal(notes("starts").length, 1);
  assert.deepEqual(notes("envelopes").map((e) => e.hook), ["@goodbye", "session_start", "@goodbye"]);
});

test("restarts a killed recorder, and sends it what it missed", async (t) => {
  const { dir, notes } = install(t);
  const gateway = host(t, { rootDir: dir }, GATEWAY);
  await until(() => gateway.output.includes("recording"));
  process.kill(notes("starts")[0].pid, "SIGKILL");
  await until(() => gateway.output.includes("ended with SIGKILL"));
  gateway.stdin.write("go");
  await until(() => notes("envelopes").length);
  assert.equal(notes("starts").length, 2);
  gateway.stdin.end();
  await until(() => notes("ends").length);
});

test("backs off from a recorder that keeps failing", async (t) => {
  const { dir, notes } = install(t, { status: 1 });
  const started = Date.now();
  const gateway = host(t, { rootDir: dir }, GATEWAY);
  await until(() => notes("starts").length >= 4);
  assert.ok(notes("starts")[3].time - started >= 250 + 500 + 1000);
  assert.match(gateway.output, /ended with status 1/);
});

test("uses the recorder that holds the ledger, and takes over when it goes", async (t) => {
  const { dir, socket, recorder, notes } = install(t, { status: 3 });
  await recorder.listen(socket);
  const gateway = host(t, { rootDir: dir }, GATEWAY);
  gateway.stdin.write("go");
  await until(() => recorder.envelopes.length && notes("starts").length);
  await sleep(1000);
  assert.equal(notes("starts").length, 1);
  assert.equal(gateway.output, "");
  fs.rmSync(`${dir}/status`);
  recorder.close();
  gateway.stdin.write("go");
  await until(() => notes("envelopes").length);
  gateway.stdin.end();
  await until(() => notes("ends").length);
});

test("starts the reader of the stores for a recorder under another account, and again when it fails", async (t) => {
  const { dir, socket, recorder, notes } = install(t, { status: 1, outside: true });
  await recorder.listen(socket);
  const gateway = host(t, { rootDir: dir }, GATEWAY);
  await until(() => notes("starts").length >= 3);
  assert.deepEqual(notes("starts")[0].args, ["sync", "--home", dir, "--state-dir", "/state dir", "--parent-pipe", "--follow", "--socket", socket]);
  assert.match(gateway.output, /the reader of the stores ended with status 1/);
});

test("starts nothing without a service, or with a socket in its config", async (t) => {
  const { dir, socket, notes } = install(t);
  const work = 'emit("session_start"); setTimeout(() => {}, 700);';
  await Promise.all([
    once(host(t, { rootDir: dir }, work), "close"),
    once(host(t, { rootDir: dir, pluginConfig: { socket } }, `service.start(); ${work}`), "close"),
  ]);
  assert.deepEqual(notes("starts"), []);
});

for (const [damage, harm, message] of [
  ["binary is missing", () => {}, /cannot start the recorder.*ENOENT.*clawtrail install/],
  ["recorder.json is missing", (file) => fs.rmSync(file), /cannot use recorder.json.*ENOENT/],
  ["recorder.json is incomplete", (file) => fs.writeFileSync(file, "{}"), /a field is missing/],
]) {
  test(`goes on, and says so, when the ${damage}`, async (t) => {
    const { dir } = install(t, { binary: path.join(import.meta.dirname, "no-such-binary") });
    harm(`${dir}/recorder.json`);
    const gateway = host(t, { rootDir: dir }, 'service.start(); emit("session_start"); setTimeout(() => {}, 100);');
    assert.deepEqual(await once(gateway, "close"), [0, null]);
    assert.match(gateway.output, message);
  });
}
