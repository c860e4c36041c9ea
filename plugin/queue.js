// Numbers envelopes and holds them until the recorder acknowledges them. Does no I/O.

const DEFAULT_QUEUE_BYTES = 64 << 20;
const MAX_ENVELOPE_BYTES = 16 << 20;

/** @typedef {"queue_full" | "too_large" | "unserialisable"} Reason */

/** @param {object} envelope */
const encode = (envelope) => Buffer.from(`${JSON.stringify(envelope)}\n`);

export class Queue {
  /** The number of the last acknowledged envelope. */
  acked = 0;
  #limit = DEFAULT_QUEUE_BYTES;
  #bytes = 0;
  /** @type {Buffer[]} The envelopes after `acked`. */
  #lines = [];
  /** @type {Map<Reason, {count: number, reason: Reason, since: number, until: number}>} Drops since the last envelope. */
  #losses = new Map();
  #goodbyeAt = -1;
  #onDrop;

  /** @param {(reason: Reason) => void} onDrop */
  constructor(onDrop) {
    this.#onDrop = onDrop;
  }

  /** The number of the newest envelope. */
  get last() {
    return this.acked + this.#lines.length;
  }

  /** Whether the recorder has heard all that there is to tell. */
  get empty() {
    return this.#lines.length === 0 && this.#losses.size === 0;
  }

  /** @param {number} [bytes] */
  resize(bytes = DEFAULT_QUEUE_BYTES) {
    this.#limit = bytes;
  }

  /**
   * Serialises at once, since OpenClaw changes its objects later. Throws if that fails.
   * @param {string} hook
   * @param {object} event
   * @param {object} [ctx]
   */
  add(hook, event, ctx) {
    const line = encode({ seq: this.last + this.#losses.size + 1, time: Date.now(), hook, event, ctx });
    if (line.length > MAX_ENVELOPE_BYTES) return this.drop("too_large");
    if (this.#bytes + line.length > this.#limit) return this.drop("queue_full");
    this.#reportLosses();
    this.#push(line);
  }

  /** @param {Reason} reason */
  drop(reason) {
    const now = Date.now();
    const loss = this.#losses.get(reason) ?? { count: 0, reason, since: now, until: now };
    loss.count++;
    loss.until = now;
    this.#losses.set(reason, loss);
    this.#onDrop(reason);
  }

  /** Ends the sequence in good order, unless it already is. */
  goodbye() {
    this.#reportLosses();
    if (this.#goodbyeAt === this.last) return;
    this.#note("@goodbye", Date.now(), {});
    this.#goodbyeAt = this.last;
  }

  /**
   * The envelopes after `seq`, until they fill `bytes`.
   * @param {number} seq
   * @param {number} bytes
   */
  after(seq, bytes) {
    if (this.#bytes < this.#limit) this.#reportLosses();
    const start = seq - this.acked;
    let end = start;
    while (end < this.#lines.length && bytes > 0) bytes -= this.#lines[end++].length;
    return this.#lines.slice(start, end);
  }

  /** @param {number} seq */
  acknowledge(seq) {
    for (const line of this.#lines.splice(0, seq - this.acked)) {
      this.#bytes -= line.length;
      this.acked++;
    }
  }

  #reportLosses() {
    if (this.#losses.size === 0) return;
    for (const loss of this.#losses.values()) this.#note("@dropped", loss.until, loss);
    this.#losses.clear();
  }

  /**
   * Adds one of our own envelopes. They are few and small, and the limit never keeps them out.
   * @param {string} hook
   * @param {number} time
   * @param {object} event
   */
  #note(hook, time, event) {
    this.#push(encode({ seq: this.last + 1, time, hook, event }));
  }

  /** @param {Buffer} line */
  #push(line) {
    this.#lines.push(line);
    this.#bytes += line.length;
  }
}
