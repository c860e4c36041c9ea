// The state that all registrations in a process share: one queue, link, child and set of subscriptions.
import { Child } from "./child.js";
import { Link } from "./link.js";
import { agentEvents, context, transcriptUpdate } from "./pick.js";
import { Policy } from "./policy.js";
import { Queue } from "./queue.js";

/** OpenClaw allows a service 5 s to stop. */
const STOP_MS = 3000;
const EXIT_MS = 1000;
/** How long the streams outlive a stopped service, so that a reload misses nothing. */
const RELOAD_MS = 30_000;
const WARN_EVERY_MS = 60_000;

/** @typedef {import("./pick.js").Fields} Fields */
/** @typedef {(listener: (event: Fields) => void) => () => void} Subscribe */
/** @typedef {{onAgentEvent: Subscribe, onSessionTranscriptUpdate: Subscribe}} Streams */
/** @typedef {{info(message: string): void, warn(message: string): void}} Logger */
/**
 * @typedef {object} Settings
 * @property {string} [socket]
 * @property {import("./child.js").Command} [command] What to start; absent when the config names a socket.
 * @property {number} [queueBytes]
 * @property {string} [openclaw]
 * @property {boolean} [conversationAccess]
 * @property {Logger} logger
 * @property {Streams} streams
 */

export class Producer {
  #queue = new Queue((reason) => {
    this.#dropped++;
    this.#warnRarely("drop", `dropped an event (${reason}), ${this.#dropped} in all; the ledger will show the gap`);
  });
  #link = new Link(this.#queue, (cause, lasting) => {
    this.#child.revive();
    if (lasting) this.#warnRarely("link", `cannot reach the recorder (${cause}); events wait in memory`);
  });
  #policy = new Policy();
  #child = new Child((level, message) => this.#log(level, message));
  /** @type {Logger | undefined} */
  #logger;
  #gateway = false;
  /** @type {Settings | undefined} Those of the service that is running. */
  #service;
  /** @type {(() => void)[]} */
  #subscriptions = [];
  /** @type {NodeJS.Timeout | undefined} */
  #linger;
  #dropped = 0;
  /** @type {Map<string, number>} */
  #quietUntil = new Map();

  constructor() {
    process.once("beforeExit", () => {
      if (this.#link.open) void this.#leave(EXIT_MS);
    });
    // After process.exit() there is no waiting, but a write that fits the socket's buffer still goes out.
    process.once("exit", () => {
      if (this.#queue.last === 0) return;
      this.#queue.goodbye();
      this.#link.flush();
    });
  }

  /**
   * Queues one event. Never throws.
   * @param {string} hook
   * @param {import("./pick.js").Picker} pick
   * @param {Fields} [event]
   * @param {Fields} [ctx]
   */
  record(hook, pick, event, ctx) {
    try {
      const picked = pick(event ?? {});
      if (!picked) return;
      this.#queue.add(hook, picked, ctx ? context(ctx) : undefined);
    } catch {
      this.#queue.drop("unserialisable");
    }
    this.#link.wake();
  }

  /**
   * Queues a tool call. Only with the policy on does it return anything: a promise, which never rejects.
   * @param {string} hook
   * @param {import("./pick.js").Picker} pick
   * @param {Fields} [event]
   * @param {Fields} [ctx]
   */
  check(hook, pick, event, ctx) {
    if (!this.#link.policy) return this.record(hook, pick, event, ctx);
    this.record(hook, (call) => ({ ...pick(call), asked: true }), event, ctx);
    return this.#policy.ask(() => ({ hook, event: pick(event ?? {}), ctx: context(ctx ?? {}) })).then(({ block, verdict }) => {
      // The arguments may be what made it fail.
      if (verdict) this.record("@policy", (call) => ({ ...pick(call), params: verdict.deny && call.params, verdict }), event, ctx);
      if (verdict?.failure) this.#warnRarely("policy", `a tool call runs unchecked (${verdict.failure}); the ledger will show each one`);
      return block ? { block: true, blockReason: block } : undefined;
    });
  }

  /**
   * Takes on a registration's settings, unless a running service has given its own.
   * @param {Settings} settings
   */
  attach(settings) {
    if (this.#service) return;
    const { socket, queueBytes, openclaw, conversationAccess, logger, streams } = settings;
    this.#logger = logger;
    this.#queue.resize(queueBytes);
    this.#link.aim(socket, { openclaw, gateway: this.#gateway, conversationAccess });
    this.#policy.aim(socket, openclaw);
    // Swapped within one tick, so that no event is missed or heard twice.
    this.#unsubscribe();
    const agentEvent = agentEvents(openclaw);
    this.#subscriptions.push(streams.onAgentEvent((e) => this.record("@agent_event", agentEvent, e)));
    this.#subscriptions.push(streams.onSessionTranscriptUpdate((e) => this.record("@transcript_update", transcriptUpdate, e)));
  }

  /** @param {Settings} settings */
  start(settings) {
    this.#gateway = true;
    this.#service = undefined;
    this.attach(settings);
    this.#service = settings;
    this.#child.use(settings.command);
  }

  /**
   * Drains, and leaves the recorder running: a service also stops on every reload.
   * @param {Settings} settings Those that the service was started with.
   */
  async stop(settings) {
    if (settings !== this.#service) return;
    this.#service = undefined;
    this.#linger = setTimeout(() => this.#unsubscribe(), RELOAD_MS).unref();
    await this.#leave(STOP_MS);
  }

  /** @param {number} ms */
  async #leave(ms) {
    this.#queue.goodbye();
    await this.#link.drain(ms);
    const waiting = this.#queue.last - this.#queue.acked - 1; // less the goodbye
    if (waiting > 0) this.#log("warn", `stopping with ${waiting} events that the recorder has not acknowledged`);
  }

  #unsubscribe() {
    clearTimeout(this.#linger);
    for (const unsubscribe of this.#subscriptions.splice(0)) unsubscribe();
  }

  /**
   * @param {string} topic
   * @param {string} message
   */
  #warnRarely(topic, message) {
    const now = performance.now();
    if (now < (this.#quietUntil.get(topic) ?? 0)) return;
    this.#quietUntil.set(topic, now + WARN_EVERY_MS);
    this.#log("warn", message);
  }

  /** @type {import("./child.js").Log} */
  #log(level, message) {
    try {
      this.#logger?.[level](`clawtrail: ${message}`);
    } catch {
      // A logger can outlive its registration, and there is nowhere else to tell.
    }
  }
}
