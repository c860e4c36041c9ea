// The plugin's entry. OpenClaw loads it many times in one process, and in its command-line processes too.
import { HOOKS } from "./pick.js";
import { Producer } from "./producer.js";
import { findRecorder } from "./recorder.js";

const ID = "clawtrail";
const SHARED = Symbol.for("clawtrail.producer.v1");
/** The registration modes in which OpenClaw has no runtime, and runs no agent. */
const INERT_MODES = ["cli-metadata", "setup-only"];

/** @typedef {import("./pick.js").Fields} Fields */
/** @typedef {import("./producer.js").Settings} Settings */
/**
 * The part of OpenClaw's plugin API that we use.
 * @typedef {object} Api
 * @property {string} registrationMode
 * @property {string} rootDir
 * @property {Fields} [config]
 * @property {{socket?: string, queueBytes?: number}} [pluginConfig]
 * @property {import("./producer.js").Logger} logger
 * @property {{version: string, events: import("./producer.js").Streams, state: {resolveStateDir(env: NodeJS.ProcessEnv): string}}} runtime
 * @property {(hook: string, handler: (event?: Fields, ctx?: Fields) => unknown) => void} on
 * @property {(service: {id: string, start(): void, stop(): Promise<void>}) => void} registerService
 */

/**
 * @param {Api} api
 * @returns {Pick<Settings, "socket" | "command">}
 */
function ownRecorder(api) {
  try {
    return findRecorder(api.rootDir, () => api.runtime.state.resolveStateDir(process.env));
  } catch (error) {
    api.logger.warn(`${ID}: ${/** @type {Error} */ (error).message}`);
    return {};
  }
}

/**
 * @param {Api} api
 * @returns {Settings}
 */
function readSettings(api) {
  const { socket, queueBytes } = api.pluginConfig ?? {};
  const plugins = api.config?.plugins;
  return {
    ...(socket ? { socket } : ownRecorder(api)),
    queueBytes,
    openclaw: api.runtime.version,
    conversationAccess: plugins && plugins.entries?.[ID]?.hooks?.allowConversationAccess === true,
    logger: api.logger,
    streams: api.runtime.events,
  };
}

export default {
  id: ID,
  name: ID,
  /** @param {Api} api */
  register(api) {
    if (INERT_MODES.includes(api.registrationMode)) return;
    const producer = (/** @type {{[SHARED]?: Producer}} */ (globalThis)[SHARED] ??= new Producer());
    const settings = readSettings(api);
    producer.attach(settings);
    for (const [hook, pick] of Object.entries(HOOKS)) {
      const take = hook === "before_tool_call" ? "check" : "record";
      api.on(hook, (event, ctx) => producer[take](hook, pick, event, ctx));
    }
    api.registerService({ id: ID, start: () => producer.start(settings), stop: () => producer.stop(settings) });
  },
};
