import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import plugin from "./index.js";
import { hooksOf, host, load, scratch, until } from "./testdata/helpers.js";

function emitStreams(emit) {
  emit("@transcript_update", { message: {} });
  emit("@agent_event", { stream: "lifecycle", data: { phase: "start" } });
}
const STREAMS = ["@transcript_update", "@agent_event"];

// OpenClaw 2026.9 loads each registration from a copy of the plugin's folder.
async function copyOfPlugin(t) {
  const { dir } = scratch(t);
  fs.cpSync(import.meta.dirname, dir, { recursive: true });
  return (await import(`${dir}/index.js`)).default;
}

test("many registrations and module instances are one producer", async (t) => {
  const { recorder, gateway, emit, service } = await load(t);
  const early = gateway.register(await copyOfPlugin(t), "discovery");
  service.start();
  const late = [gateway.register(await copyOfPlugin(t), "discovery"), gateway.register(plugin)];
  for (const registration of [early, ...late]) registration.emit("before_tool_call");
  await late[0].service.stop(); // never started
  emitStreams(emit);
  await service.stop();
  assert.deepEqual(hooksOf(recorder), [...Array(3).fill("before_tool_call"), ...STREAMS, "@goodbye"]);
  assert.equal(recorder.hellos.length, 1);
});

test("a reload misses nothing and doubles nothing", async (t) => {
  const { recorder, gateway, emit, service } = await load(t);
  service.start();
  await service.stop();
  emitStreams(emit);
  const next = gateway.register(await copyOfPlugin(t));
  emitStreams(emit);
  next.service.start();
  emitStreams(emit);
  await next.service.stop();
  assert.deepEqual(hooksOf(recorder), ["@goodbye", ...STREAMS, ...STREAMS, ...STREAMS, "@goodbye"]);
  assert.equal(recorder.hellos.length, 1);
});

test("stops listening once disabled, but not once reloaded", async (t) => {
  const { gateway, service } = await load(t);
  t.mock.timers.enable({ apis: ["setTimeout"] });
  service.start();
  await service.stop();
  service.start();
  t.mock.timers.tick(30_000);
  assert.equal(gateway.streams.eventNames().length, 2);
  await service.stop();
  t.mock.timers.tick(30_000);
  assert.deepEqual(gateway.streams.eventNames(), []);
});

test("a hook before the service is sent once, and the handshake is corrected", async (t) => {
  const { recorder, emit, service } = await load(t);
  emit("session_start");
  await until(() => recorder.envelopes.length);
  service.start();
  await service.stop();
  assert.deepEqual(recorder.hellos.map((hello) => hello.gateway), [false, true]);
  assert.deepEqual(hooksOf(recorder), ["session_start", "@goodbye"]);
});

test("a command-line process with nothing to send does not connect", async (t) => {
  const { recorder, socket } = scratch(t);
  await recorder.listen(socket);
  const cli = host(t, { pluginConfig: { socket } }, 'emit("@agent_event", { stream: "assistant" }); setTimeout(() => {}, 200);');
  assert.deepEqual(await once(cli, "close"), [0, null]);
  assert.deepEqual(recorder.hellos, []);
});

for (const [how, ending] of Object.entries({
  "by itself": 'emit("agent_end");',
  "with process.exit": 'process.stdin.on("data", () => { emit("agent_end"); process.exit(0); });',
})) {
  test(`a command-line process that ends ${how} says goodbye`, async (t) => {
    const { recorder, socket } = scratch(t);
    await recorder.listen(socket);
    const cli = host(t, { pluginConfig: { socket } }, `(${emitStreams})(emit); ${ending}`);
    const closed = once(cli, "close");
    await until(() => recorder.envelopes.length >= 2);
    cli.stdin.on("error", () => {}).write("go");
    assert.deepEqual(await closed, [0, null]);
    await until(() => recorder.envelopes.length >= 4);
    assert.deepEqual(hooksOf(recorder), [...STREAMS, "agent_end", "@goodbye"]);
    assert.equal(recorder.hellos[0].gateway, false);
  });
}

for (const mode of ["missing", "hung", "silent", "refuse"]) {
  test(`a command-line process ends although the recorder is ${mode}`, { timeout: 20_000 }, async (t) => {
    const { recorder, socket } = scratch(t);
    recorder.mode = mode;
    if (mode !== "missing") await recorder.listen(socket);
    const cli = host(t, { pluginConfig: { socket } }, 'emit("after_tool_call", { result: "x".repeat(4 << 20) }); setTimeout(() => {}, 100);');
    assert.deepEqual(await once(cli, "close"), [0, null]);
  });
}
