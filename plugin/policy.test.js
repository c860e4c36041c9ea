import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { hooksOf, host, load, scratch, until } from "./testdata/helpers.js";

const CALL = { toolName: "exec", toolCallId: "c1", params: { command: "touch marker" } };
const DENY = { block: "no markers", verdict: { deny: true, rule: "marker" } };

// Returns a plugin that has been greeted by a recorder with that judge.
async function greeted(t, judge) {
  const loaded = await load(t);
  loaded.recorder.judge = judge;
  loaded.service.start();
  await loaded.service.stop();
  const verdicts = async () => {
    await loaded.service.stop();
    return loaded.recorder.envelopes.filter((e) => e.hook === "@policy").map((e) => e.event);
  };
  loaded.service.start();
  return { ...loaded, verdicts, ask: (call = CALL) => loaded.emit("before_tool_call", call, { runId: "r1", config: "live" }) };
}

test("with the policy off, or no word of it, a tool call is synchronous and returns undefined", async (t) => {
  const unheard = await load(t, { listen: false });
  assert.equal(unheard.emit("before_tool_call", CALL, {}), undefined);
  const { ask, recorder, service } = await greeted(t, undefined);
  assert.equal(ask(), undefined);
  await service.stop();
  assert.deepEqual(hooksOf(recorder), ["@goodbye", "before_tool_call", "@goodbye"]);
  assert.deepEqual(recorder.envelopes[1].event, CALL);
});

test("stops asking once a recorder says that the policy is off", async (t) => {
  const { ask, recorder, service } = await greeted(t, (_, reply) => reply({ seq: 1 }));
  assert.equal(await ask(), undefined);
  recorder.judge = undefined;
  recorder.hangUp();
  await service.stop();
  assert.equal(ask(), undefined);
});

test("answers in any order reach their own calls, and only a deny blocks", async (t) => {
  const questions = [];
  const { ask, verdicts } = await greeted(t, (question, reply) => {
    if (questions.push(question) < 3) return;
    [{ seq: 3, verdict: { deny: true, dryRun: true } }, { seq: 2, ...DENY }, { seq: 1 }].forEach(reply);
  });
  const results = await Promise.all(["a", "b", "c"].map((toolCallId) => ask({ ...CALL, toolCallId })));
  assert.deepEqual(results, [undefined, { block: true, blockReason: "no markers" }, undefined]);
  assert.deepEqual([questions[0].event.params, questions[0].ctx], [CALL.params, { runId: "r1" }]);
  assert.deepEqual((await verdicts()).map((e) => [e.toolCallId, e.params]), [["c", CALL.params], ["b", CALL.params]]);
});

test("silence allows the call within 2 s, and a late deny changes nothing", async (t) => {
  let answer;
  const { ask, verdicts } = await greeted(t, (_, reply) => { answer = reply; });
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const result = ask();
  while (!answer) await new Promise(setImmediate);
  t.mock.timers.tick(1990);
  t.mock.timers.reset();
  assert.equal(await result, undefined);
  answer({ seq: 1, ...DENY });
  assert.deepEqual((await verdicts()).map((e) => e.verdict), [{ failure: "timeout" }]);
});

test("an answer that is not one allows the call, and the next is asked afresh", async (t) => {
  const answers = [null, { error: "no" }, { seq: 1, block: "unrecorded" }, { seq: 1, ...DENY, block: 1 }, { seq: 1, ...DENY }];
  const { ask, verdicts } = await greeted(t, (_, reply) => reply(answers.shift()));
  while (answers.length > 1) assert.equal(await ask(), undefined);
  assert.equal((await ask()).block, true);
  assert.deepEqual((await verdicts()).map((e) => e.verdict.failure), [...Array(4).fill("bad_answer"), undefined]);
});

test("a call that is not JSON runs, and the failure is sent", async (t) => {
  const { ask, verdicts } = await greeted(t, (question, reply) => reply({ seq: question.seq, ...DENY }));
  assert.equal(await ask({ ...CALL, params: { n: 1n } }), undefined);
  assert.equal((await ask()).block, true);
  assert.deepEqual((await verdicts()).map((e) => e.verdict.failure), ["unreadable", undefined]);
});

test("a dead recorder allows the call, and hears of it when it is back", async (t) => {
  const { ask, verdicts, recorder, socket } = await greeted(t, () => recorder.close());
  assert.equal(await ask(), undefined);
  assert.equal(await ask(), undefined);
  await recorder.listen(socket);
  assert.deepEqual((await verdicts()).map((e) => e.verdict.failure), Array(2).fill("recorder_unreachable"));
});

test("a command-line process waits for its answer, and then ends", async (t) => {
  const { recorder, socket } = scratch(t);
  recorder.judge = (_, reply) => setTimeout(reply, 100, { seq: 1, ...DENY });
  await recorder.listen(socket);
  const child = host(t, { pluginConfig: { socket } }, `
    let answer;
    while (!(answer = emit("before_tool_call", {}))) await new Promise((resolve) => setTimeout(resolve, 20));
    console.log((await answer).blockReason);`);
  await once(child, "close");
  assert.equal(child.output, "no markers\n");
  await until(() => hooksOf(recorder).includes("@policy"));
});
