// Asks the recorder whether a tool call may run, as docs/protocol.md describes.
import net from "node:net";

/** With the time to act on it, a call waits less than 2 s. */
const ANSWER_MS = 1970;
const MAX_REPLY_CHARS = 1 << 20;

/** @typedef {{block?: string, verdict?: {deny?: boolean, failure?: string}}} Answer */
/** @typedef {{socket: net.Socket, asked: number, waiting: Map<number, (answer: Answer) => void>}} Connection */

/** @param {string} failure */
const failed = (failure) => ({ verdict: { failure } });

export class Policy {
  /** @type {string | undefined} */
  #address;
  #hello = "";
  /** @type {Connection | undefined} */
  #connection;

  /**
   * @param {string | undefined} address
   * @param {string} [openclaw]
   */
  aim(address, openclaw) {
    if (address !== this.#address) this.#connection?.socket.destroy();
    this.#address = address;
    this.#hello = `${JSON.stringify({ hello: 1, boot: "policy", policy: true, openclaw })}\n`;
  }

  /**
   * Resolves in time whatever happens, and never rejects.
   * @param {() => object} describe Returns the envelope of the call.
   * @returns {Promise<Answer>}
   */
  async ask(describe) {
    const end = performance.now() + ANSWER_MS;
    try {
      if (!this.#connection?.socket.writable) this.#connection = this.#connect();
      const { socket, waiting, asked } = this.#connection;
      const seq = asked + 1;
      socket.write(`${JSON.stringify({ seq, time: Date.now(), ...describe() })}\n`);
      this.#connection.asked = seq;
      return await new Promise((resolve) => {
        // After a stall of the gateway's, the answer may be there and not yet read.
        const timer = setTimeout(() => setImmediate(() => {
          waiting.get(seq)?.(failed("timeout"));
          if (socket.writableLength > 0) socket.destroy();
        }), end - performance.now());
        waiting.set(seq, (answer) => {
          waiting.delete(seq);
          clearTimeout(timer);
          resolve(answer);
        });
      });
    } catch {
      return failed("unreadable");
    }
  }

  /** @returns {Connection} */
  #connect() {
    const socket = net.connect({ path: this.#address ?? "" }).unref().setEncoding("utf8");
    /** @type {Connection["waiting"]} */
    const waiting = new Map();
    let [partial, cause] = ["", "recorder_unreachable"];
    socket.on("data", (text) => {
      const replies = (partial + text).split("\n");
      partial = replies.pop() ?? "";
      try {
        if (partial.length > MAX_REPLY_CHARS) throw new Error("too long");
        for (const { seq, block, verdict } of replies.map((reply) => JSON.parse(reply))) {
          if (!Number.isSafeInteger(seq) || (block && (typeof block !== "string" || !verdict?.deny))) throw new Error("not an answer");
          waiting.get(seq)?.({ block, verdict });
        }
      } catch {
        cause = "bad_answer";
        socket.destroy();
      }
    });
    socket.on("error", () => {}).on("close", () => waiting.forEach((answer) => answer(failed(cause))));
    socket.write(this.#hello);
    return { socket, asked: 0, waiting };
  }
}
