import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { test } from "node:test";
import { setImmediate as tick } from "node:timers/promises";
import { Queue } from "./queue.js";
import { hooksOf, load, until } from "./testdata/helpers.js";

const numbers = (recorder) => recorder.envelopes.map((e) => e.seq);
const upTo = (n) => Array.from({ length: n }, (_, i) => i + 1);

test("says who it is", async (t) => {
  const { recorder, service } = await load(t, { version: "2026.7.1-2", conversationAccess: false });
  service.start();
  await until(() => recorder.hellos.length);
  const { boot, ...rest } = recorder.hellos[0];
  assert.match(boot, /^[0-9a-f-]{36}$/);
  assert.deepEqual(rest, { hello: 1, pid: process.pid, openclaw: "2026.7.1-2", gateway: true, conversationAccess: false });
});

test("waits for a missing recorder", async (t) => {
  const { recorder, socket, gateway, emit, service } = await load(t, { listen: false });
  service.start();
  emit("session_start");
  await until(() => gateway.logs.some((line) => line.includes("cannot reach the recorder")));
  await recorder.listen(socket);
  await service.stop();
  assert.deepEqual(hooksOf(recorder), ["session_start", "@goodbye"]);
});

test("keeps its queue while the recorder refuses", async (t) => {
  const { recorder, emit, service } = await load(t, { mode: "refuse" });
  service.start();
  emit("session_start");
  await until(() => recorder.hellos.length >= 3);
  assert.deepEqual(recorder.envelopes, []);
  recorder.mode = "serve";
  await service.stop();
  assert.deepEqual(hooksOf(recorder), ["session_start", "@goodbye"]);
});

test("keeps its queue when the replies are nonsense", async (t) => {
  const { recorder, socket, emit, service } = await load(t, { listen: false });
  const replies = ["not json\n", "null\n", '{"ack":99}\n', '{"ack":"1"}\n', "x".repeat(5000)];
  const server = net.createServer((peer) => peer.on("error", () => {}).resume().write(replies.pop() ?? "\n")).listen(socket);
  service.start();
  emit("session_start");
  await until(() => replies.length === 0);
  await once(server.close(), "close");
  await recorder.listen(socket);
  await service.stop();
  assert.deepEqual(hooksOf(recorder), ["session_start", "@goodbye"]);
});

test("resumes after what the handshake acknowledges", async (t) => {
  const { recorder, emit, service } = await load(t, { mode: "silent" });
  service.start();
  for (let i = 0; i < 3; i++) emit("session_start");
  await until(() => recorder.envelopes.length === 3);
  recorder.hangUp();
  recorder.mode = "serve";
  emit("session_end");
  await service.stop();
  assert.deepEqual(numbers(recorder), upTo(5));
  assert.equal(recorder.hellos[1].boot, recorder.hellos[0].boot);
});

test("loses nothing of a burst of 10,000", async (t) => {
  const { recorder, emit, service } = await load(t);
  service.start();
  for (const n of upTo(10_000)) emit("after_tool_call", { n, result: "x".repeat(1700) });
  await until(() => recorder.envelopes.length === 10_000);
  assert.deepEqual(recorder.envelopes.map((e) => e.event.n), upTo(10_000));
});

test("stops within OpenClaw's budget when the recorder hangs, and catches up later", async (t) => {
  const { recorder, gateway, emit, service } = await load(t, { mode: "hung" });
  service.start();
  await until(() => recorder.hellos.length);
  for (let i = 0; i < 100; i++) emit("after_tool_call", { result: "x".repeat(30_000) });
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const stopped = service.stop();
  t.mock.timers.tick(4000);
  await stopped;
  t.mock.timers.reset();
  assert.match(gateway.logs.at(-1), /stopping with 100 events/);
  recorder.mode = "serve";
  recorder.hangUp();
  await until(() => recorder.envelopes.length === 101);
  assert.deepEqual(numbers(recorder), upTo(101));
});

test("reports an overflow where it happened, and logs it once without content", async (t) => {
  const { recorder, socket, gateway, emit, service } = await load(t, { listen: false, queueBytes: 4096 });
  service.start();
  for (const n of upTo(50)) emit("after_tool_call", { n, result: "PLANTED".repeat(170) });
  emit("session_end");
  await tick();
  await recorder.listen(socket);
  await service.stop();
  assert.deepEqual(hooksOf(recorder), [...Array(3).fill("after_tool_call"), "@dropped", "session_end", "@goodbye"]);
  assert.deepEqual(numbers(recorder), upTo(6));
  assert.partialDeepStrictEqual(recorder.envelopes[3].event, { count: 47, reason: "queue_full" });
  assert.equal(gateway.logs.length, 1);
  assert.doesNotMatch(gateway.logs[0], /PLANTED/);
});

test("reports an oversized envelope without waiting for another", async (t) => {
  const { recorder, emit } = await load(t);
  emit("after_tool_call", { result: "é".repeat(8 << 20) });
  await until(() => recorder.envelopes.length);
  assert.partialDeepStrictEqual(recorder.envelopes[0], { seq: 1, hook: "@dropped", event: { count: 1, reason: "too_large" } });
});

test("accounts for every event, in order and within its bound, whatever happens", () => {
  for (let seed = 1; seed <= 200; seed++) {
    let state = seed;
    const random = (n) => (state = (state * 48271) % 2147483647) % n;
    const queue = new Queue(() => {});
    queue.resize(2048);
    const received = [];
    const deliver = (bytes) => {
      received.push(...queue.after(queue.acked, bytes).map((line) => JSON.parse(line)));
      queue.acknowledge(received.length);
    };
    let emitted = 0;
    for (let step = 0; step < 300; step++) {
      const choice = random(10);
      if (choice < 7) queue.add("hook", { n: emitted++, pad: "x".repeat(random(900)) });
      else if (choice === 7) queue.drop((emitted++, "unserialisable"));
      else deliver(random(1500));
      assert.ok(Buffer.concat(queue.after(queue.acked, Infinity)).length < 2048 + 512, `seed ${seed}`);
    }
    queue.goodbye();
    deliver(Infinity);
    let accounted = 0;
    for (const [i, { seq, hook, event }] of received.entries()) {
      assert.equal(seq, i + 1, `seed ${seed}`);
      if (hook === "hook") assert.equal(event.n, accounted++, `seed ${seed}`);
      if (hook === "@dropped") accounted += event.count;
    }
    assert.equal(accounted, emitted, `seed ${seed}`);
  }
});
