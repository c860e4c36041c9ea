// The plugin's entry. OpenClaw loads it many times in one process, and in its command-line processes too.
import { readFileSync } from "node:fs";
import path from "node:path";
import { HOOKS } from "./pick.js";
import { Producer } from "./producer.js";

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
 * @property {{version: string, events: import("./producer.js").Streams}} runtime
 * @property {(hook: string, handler: (event?: Fields, ctx?: Fields) => unknown) => void} on
 * @property {(service: {id: string, start(): void, stop(): Promise<void>}) => void} registerService
 */

/**
 * Reads what `clawtrail install` wrote beside the plugin.
 * @param {Api} api
 * @returns {Pick<Settings, "socket" | "command">}
 */
function installedRecorder(api) {
  try {
    const { socket, binary, home, stateDir, configPath, outside } = JSON.parse(readFileSync(path.join(api.rootDir, "recorder.json"), "utf8"));
    if (![socket, binary, home, stateDir].every((field) => field && typeof field === "string")) throw new Error("a field is missing");
    return { socket, command: { binary, home, stateDir, configPath, outside: outside ? socket : undefined } };
  } catch (error) {
    api.logger.warn(`${ID}: cannot use recorder.json (${/** @type {Error} */ (error).message}); run "clawtrail install" again`);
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
    ...(socket ? { socket } : installedRecorder(api)),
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
