// Seeded, synthetic turns in the shapes of OpenClaw 2026.9.6. An event is [hook, event, ctx].

const WORDS = "src test build error warning module import return config server request index value result file line passed failed main util".split(" ");

// Yields whole turns, until they have that many events.
export function* turns(seed, count = Infinity) {
  let state = seed;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const below = (n) => Math.floor(random() * n);
  const hex = (n) => Array.from({ length: n }, () => below(16).toString(16)).join("");
  const uuid = () => [8, 4, 4, 4, 12].map(hex).join("-");
  const word = () => WORDS[below(WORDS.length)];
  const line = () => `${word()}/${word()}.go:${below(900)}: ${word()} "${word()}" ${word()} ${hex(7)}`;
  const text = (bytes) => Array.from({ length: Math.ceil(bytes / 45) }, line).join("\n").slice(0, bytes);
  const chats = Array.from({ length: 20 }, (_, i) => ({ chatId: String(-1002000000001 - i), sessionId: uuid(), messageSeq: 0 }));
  let time = Date.now();

  for (let n = 1; count > 0; n++) {
    time = Math.max(time, Date.now());
    const chat = chats[below(chats.length)];
    const { chatId, sessionId } = chat;
    const [senderId, messageId, runId, startedAt] = [String(1001 + below(50)), String(n), uuid(), ++time];
    const sessionKey = `agent:main:telegram:group:${chatId}`;
    const ids = { runId, agentId: "main", sessionKey, sessionId };
    const run = { ...ids, workspaceDir: "/home/op/workspace", trigger: "user", channel: "telegram", accountId: "default", messageProvider: "telegram", channelId: chatId, chatId, senderId };
    const model = { provider: "rig", model: "alpha" };
    const total = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
    const events = [];
    const lifecycle = (data) => events.push(["@agent_event", { ...ids, stream: "lifecycle", ts: ++time, data }]);
    const transcript = (message) => events.push(["@transcript_update", { ...ids, messageId: uuid(), messageSeq: ++chat.messageSeq, message }]);
    const assistant = (content, stopReason) => {
      const tokens = { input: 500 + below(5000), output: 10 + below(400), cacheRead: below(20_000), cacheWrite: 0 };
      const totalTokens = tokens.input + tokens.output + tokens.cacheRead;
      for (const [name, count] of Object.entries({ ...tokens, total: totalTokens })) total[name] += count;
      const usage = { ...tokens, totalTokens, cost: { total: totalTokens / 1e6 } };
      const message = { role: "assistant", content, api: "openai-completions", ...model, usage, stopReason, timestamp: ++time, responseId: `chatcmpl-${hex(12)}`, __openclaw: { runId } };
      lifecycle({ phase: "model", ...model });
      transcript(message);
      return message;
    };

    const content = text(40 + below(200));
    const sender = { senderId, senderName: `Person ${senderId}`, senderUsername: `person_${senderId}` };
    events.push([
      "message_received",
      { from: `telegram:group:${chatId}`, content, timestamp: startedAt, messageId, senderId, sessionKey, metadata: { provider: "telegram", surface: "telegram", messageId, ...sender } },
      { sessionKey, accountId: "default", channelId: "telegram", senderId, conversationId: `telegram:${chatId}`, messageId },
    ]);
    transcript({ role: "user", content, timestamp: startedAt, __openclaw: { senderIsOwner: false, ...sender, transport: { channel: "telegram", messageId } } });
    events.push(["llm_input", { runId, sessionId, ...model }, run]);
    lifecycle({ phase: "start", startedAt });
    for (let calls = 1 + below(3); calls > 0; calls--) {
      const call = { toolName: "exec", params: { command: `grep -rn ${word()} ${word()}/${hex(6)}` }, runId, toolCallId: `call_${hex(16)}` };
      const aggregated = text(Math.round(100 * 300 ** (random() ** 2))); // 100 B to 30 KB, mostly small
      const details = { status: "completed", exitCode: 0, exitSignal: null, exitReason: "exit", durationMs: below(900), aggregated, cwd: run.workspaceDir };
      assistant([{ type: "toolCall", id: call.toolCallId, name: "exec", arguments: call.params }], "toolUse");
      chat.messageSeq++; // the tool's result is stored, but is not a transcript update
      events.push(["before_tool_call", call, { ...ids, channelId: `telegram:${chatId}`, requester: { channel: "telegram", accountId: "default", senderId, senderIsOwner: false } }]);
      events.push(["after_tool_call", { ...call, result: { content: [{ type: "text", text: aggregated.slice(0, 8000) }], details }, durationMs: details.durationMs }, ids]);
    }
    const lastAssistant = { ...assistant([{ type: "text", text: text(60 + below(400)) }], "stop"), content: undefined };
    events.push(["agent_end", { success: true, durationMs: time - startedAt, runId }, run]);
    events.push(["llm_output", { runId, sessionId, ...model, contextTokenBudget: 200_000, resolvedRef: "rig/alpha", harnessId: "openclaw", lastAssistant, usage: total }, run]);
    lifecycle({ phase: "end", stopReason: "stop", aborted: false, startedAt, endedAt: time });
    count -= events.length;
    yield events;
  }
}
