// Decides what leaves the gateway. All meaning is the recorder's business.

/** @typedef {Record<string, any>} Fields */
/** @typedef {(event: Fields) => Fields | undefined} Picker Returns undefined for an event that is not sent. */

// Contexts are picked by name, because some hold the live config.
const CONTEXT = [
  "runId", "agentId", "sessionKey", "sessionId", "workspaceDir", "activeProjectKeys", "trigger", "jobId",
  "inputProvenance", "channel", "accountId", "messageProvider", "channelId", "chatId", "senderId",
  "conversationId", "messageId", "requester", "childSessionKey", "requesterSessionKey",
];
const BULK = new Set(["messages", "historyMessages", "systemPrompt", "prompt", "tools", "assistantTexts"]);
const CONTENT = new Set(["content"]);
const REPLY = new Set(["terminalReply"]);
const LLM_INPUT = ["runId", "sessionId", "provider", "model"];
const TRANSCRIPT = ["sessionId", "sessionFile", "sessionKey", "agentId", "runId", "messageId", "messageSeq", "message"];
const AGENT_EVENT = ["runId", "sessionId", "sessionKey", "agentId", "stream", "ts", "data"];
const ENRICHMENT = ["pluginId", "schema", "version", "context"];
const MAX_ENRICHMENT = 8192;
// OpenClaw puts the names of its own tools in lower case.
const CLI_TOOL = /^([A-Z]|mcp__)/;
const MAX_OPEN_CALLS = 128;
/** @type {Map<string | undefined, unknown>} The arguments of a CLI's calls that await a result. */
const openCalls = new Map();
const PHASES = new Set(["start", "model", "end", "error", "fallback_step", "waiting-approval", "approval-resolved"]);

/**
 * @param {Fields} from
 * @param {string[]} names
 */
function only(from, names) {
  /** @type {Fields} */
  const picked = {};
  for (const name of names) {
    const value = from[name];
    if (value !== undefined) picked[name] = value;
  }
  return picked;
}

/**
 * @param {Fields} from
 * @param {Set<string>} names
 */
function without(from, names) {
  /** @type {Fields} */
  const picked = {};
  for (const name of Object.keys(from)) {
    if (!names.has(name)) picked[name] = from[name];
  }
  return picked;
}

/** @param {Fields} event */
function hookEvent(event) {
  const picked = without(event, BULK);
  picked.lastAssistant &&= without(picked.lastAssistant, CONTENT);
  return picked;
}

/**
 * The typed hooks. Each one only observes, unless the policy is on.
 * @type {Record<string, Picker>}
 */
export const HOOKS = {
  session_start: hookEvent,
  session_end: hookEvent,
  message_received: hookEvent,
  llm_input: (event) => only(event, LLM_INPUT),
  llm_output: hookEvent,
  before_tool_call: hookEvent,
  after_tool_call: hookEvent,
  before_compaction: hookEvent,
  after_compaction: hookEvent,
  subagent_spawned: hookEvent,
  subagent_ended: hookEvent,
  agent_end: hookEvent,
};

/** @param {Fields} ctx */
export const context = (ctx) => only(ctx, CONTEXT);

/** @type {Picker} */
export const transcriptUpdate = (update) => (update.message ? only(update, TRANSCRIPT) : undefined);

/**
 * Another plugin's context for a run. It is bounded here, so that it cannot crowd the queue.
 * @type {Picker}
 */
function enrichment(event) {
  const data = only(event.data, ENRICHMENT);
  const fits = JSON.stringify(data).length <= MAX_ENRICHMENT;
  return { ...only(event, AGENT_EVENT), data: fits ? data : { pluginId: data.pluginId, tooLarge: true } };
}

/**
 * Returns the picker of agent events for a version of OpenClaw. Up to 2026.7 the claude-cli backend
 * fires no tool hooks, and its calls show only on the tool stream, where a result lacks its arguments.
 * @param {string} [version]
 * @returns {Picker}
 */
export function agentEvents(version = "") {
  if (!/^2026\.[1-7]\./.test(version)) return agentEvent;
  return (event) => {
    if (event.stream !== "tool") return agentEvent(event);
    const { phase, name, toolCallId, args } = event.data;
    if (!CLI_TOOL.test(name) || (phase !== "start" && phase !== "result")) return undefined;
    const call = `${event.runId} ${toolCallId}`;
    const data = { args: openCalls.get(call), ...event.data };
    openCalls.delete(call);
    if (phase === "start") openCalls.set(call, args);
    if (openCalls.size > MAX_OPEN_CALLS) openCalls.delete(openCalls.keys().next().value);
    return { ...only(event, AGENT_EVENT), data };
  };
}

/** @type {Picker} */
export function agentEvent(event) {
  if (event.stream?.endsWith(".clawtrail")) return enrichment(event);
  const wanted = event.stream === "lifecycle" ? PHASES.has(event.data?.phase) : event.stream === "approval";
  if (!wanted) return undefined;
  const picked = only(event, AGENT_EVENT);
  picked.data &&= without(picked.data, REPLY);
  return picked;
}
