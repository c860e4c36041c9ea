import assert from "node:assert/strict";
import { test } from "node:test";
import { agentEvents } from "./pick.js";

const tool = (data) => ({ runId: "r", stream: "tool", data: { toolCallId: "c", ...data } });

test("sends a CLI's tool events on 2026.7, the result with its arguments", () => {
  const pick = agentEvents("2026.7.1-2");
  assert.equal(pick(tool({ phase: "start", name: "exec" })), undefined);
  assert.equal(pick(tool({ phase: "update", name: "Bash" })), undefined);
  assert.ok(pick(tool({ phase: "start", name: "Bash", args: { command: "ls" } })));
  assert.deepEqual(pick(tool({ phase: "result", name: "Bash" })).data.args, { command: "ls" });
  assert.equal(pick(tool({ phase: "result", name: "Bash" })).data.args, undefined);
});

test("leaves them to the hooks on later versions", () => {
  for (const version of ["2026.9.6", "2026.10.1", "2027.1.1", undefined]) {
    assert.equal(agentEvents(version)(tool({ phase: "start", name: "Bash" })), undefined);
  }
});
