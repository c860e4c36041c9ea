// Carries the queue to the recorder, as docs/protocol.md describes.
import { randomUUID } from "node:crypto";
import net from "node:net";

const BATCH_BYTES = 256 << 10;
const MAX_REPLY_CHARS = 4096;
const FIRST_RETRY_MS = 20;
const LAST_RETRY_MS = 2000;
const STALL_MS = 2000;

/** @typedef {{openclaw?: string, gateway: boolean, conversationAccess?: boolean}} Identity */

export class Link {
  /** Whether the recorder, when last heard, wanted to be asked before each tool call. */
  policy = false;
  #boot = randomUUID();
  #queue;
  #onDown;
  /** @type {string | undefined} */
  #address;
  #hello = "";
  /** A gateway stays connected while idle; any other process connects only to send. */
  #gateway = false;
  /** @type {net.Socket | undefined} */
  #socket;
  /** @type {number | undefined} The last envelope written to this connection; undefined until it is greeted. */
  #sent;
  #scheduled = false;
  /** @type {NodeJS.Timeout | undefined} */
  #retry;
  #retryMs = FIRST_RETRY_MS;
  /** @type {Set<() => void>} */
  #draining = new Set();

  /**
   * @param {import("./queue.js").Queue} queue
   * @param {(cause: string, lasting: boolean) => void} onDown Called whenever a connection fails or ends.
   */
  constructor(queue, onDown) {
    this.#queue = queue;
    this.#onDown = onDown;
  }

  /** Whether a connection is open or under way. */
  get open() {
    return this.#socket !== undefined;
  }

  /**
   * Sets where to connect and what to say there. A change takes a new connection.
   * @param {string | undefined} address
   * @param {Identity} identity
   */
  aim(address, identity) {
    const hello = `${JSON.stringify({ hello: 1, boot: this.#boot, pid: process.pid, ...identity })}\n`;
    if (address === this.#address && hello === this.#hello) return;
    this.#address = address;
    this.#hello = hello;
    this.#gateway = identity.gateway;
    this.#reset();
    this.wake();
  }

  /** Sends what is queued once this turn of the event loop is over, in one write. */
  wake() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      this.flush();
    });
  }

  /** Writes as much as the socket takes without waiting. */
  flush() {
    const socket = this.#socket;
    if (!socket) return this.#connect();
    while (this.#sent !== undefined && socket.writable && !socket.writableNeedDrain) {
      const lines = this.#queue.after(this.#sent, BATCH_BYTES);
      if (lines.length === 0) return;
      this.#sent += lines.length;
      socket.write(lines.length === 1 ? lines[0] : Buffer.concat(lines));
    }
  }

  /**
   * Resolves when all is acknowledged, or after `ms`. Nothing else here keeps a process alive.
   * @param {number} ms
   * @returns {Promise<void>}
   */
  drain(ms) {
    if (!this.#address || this.#queue.empty) return Promise.resolve();
    if (!this.#socket) this.#reset();
    return new Promise((resolve) => {
      const done = () => {
        clearTimeout(timer);
        this.#draining.delete(done);
        resolve();
      };
      const timer = setTimeout(done, ms);
      this.#draining.add(done);
      this.flush();
    });
  }

  /** Drops the connection and the back-off. */
  #reset() {
    this.#socket?.destroy();
    clearTimeout(this.#retry);
    this.#socket = this.#sent = this.#retry = undefined;
    this.#retryMs = FIRST_RETRY_MS;
  }

  #connect() {
    if (!this.#address || this.#retry || (this.#queue.empty && !this.#gateway)) return;
    const socket = net.connect({ path: this.#address }).unref().setEncoding("utf8");
    this.#socket = socket;
    let cause = "it closed the connection";
    let partial = "";
    socket.on("data", (text) => {
      const replies = (partial + text).split("\n");
      partial = replies.pop() ?? "";
      try {
        if (partial.length > MAX_REPLY_CHARS) throw new Error("its reply is too long");
        for (const reply of replies) this.#receive(reply);
      } catch (error) {
        socket.destroy(/** @type {Error} */ (error));
      }
    });
    socket.on("drain", () => this.flush());
    socket.on("error", (error) => { cause = error.message; });
    socket.on("close", () => {
      if (socket === this.#socket) this.#retryLater(cause);
    });
    // A pending write would keep a command-line process alive, even on an unreferenced socket.
    if (!this.#gateway) {
      socket.setTimeout(STALL_MS).on("timeout", () => {
        if (socket.writableLength > 0) socket.destroy(new Error("it stopped reading"));
      });
    }
    socket.write(this.#hello);
  }

  /** @param {string} line */
  #receive(line) {
    const { ack, error, policy } = JSON.parse(line);
    if (!Number.isSafeInteger(ack) || ack > this.#queue.last) throw new Error(error ?? "its reply is not valid");
    this.policy = policy === true;
    // Only progress ends the back-off: a recorder may greet and then fail every commit.
    if (ack > this.#queue.acked || this.#queue.empty) this.#retryMs = FIRST_RETRY_MS;
    this.#queue.acknowledge(ack);
    this.#sent = Math.max(this.#sent ?? 0, this.#queue.acked);
    if (this.#queue.empty) this.#draining.forEach((done) => done());
    else this.flush();
  }

  /** @param {string} cause */
  #retryLater(cause) {
    this.#socket = this.#sent = undefined;
    this.#retry = setTimeout(() => {
      this.#retry = undefined;
      this.flush();
    }, this.#retryMs).unref();
    this.#onDown(cause, this.#retryMs === LAST_RETRY_MS);
    this.#retryMs = Math.min(this.#retryMs * 2, LAST_RETRY_MS);
  }
}
