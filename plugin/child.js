// Runs the recorder as a child or, for one under another account, the reader of the stores.
// It lives as long as its stdin pipe, so even a killed gateway leaves no orphan.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

/** The exit status of a recorder that finds another one holding the ledger, and of a reader that is not needed. */
const LEDGER_HELD = 3;
const FIRST_PAUSE_MS = 250;
const LAST_PAUSE_MS = 30_000;

/**
 * @typedef {object} Command
 * @property {string} binary
 * @property {string} home
 * @property {string} stateDir
 * @property {string} [configPath]
 * @property {string} [outside] The socket of a recorder under another account.
 * @property {string} [version] Of the package that the binary came in, so that an upgrade replaces the recorder.
 */
/** @typedef {(level: "info" | "warn", message: string) => void} Log */

export class Child {
  #log;
  /** @type {Command | undefined} */
  #command;
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #process;
  #notBefore = 0;
  #pauseMs = FIRST_PAUSE_MS;

  /** @param {Log} log */
  constructor(log) {
    this.#log = log;
  }

  /**
   * Sets the recorder to run, if any, and ends one that was started differently.
   * @param {Command | undefined} command
   */
  use(command) {
    if (JSON.stringify(command) === JSON.stringify(this.#command)) return;
    this.#process?.kill(); // closing its stdin would say that the gateway is gone
    this.#command = command;
    this.#notBefore = 0;
    this.#pauseMs = FIRST_PAUSE_MS;
    this.revive();
  }

  /** Starts the recorder, unless it is running or was started too recently. */
  revive() {
    const now = performance.now();
    if (!this.#command || this.#process || now < this.#notBefore) return;
    if (now > this.#notBefore + LAST_PAUSE_MS) this.#pauseMs = FIRST_PAUSE_MS;
    this.#notBefore = now + this.#pauseMs;
    this.#pauseMs = Math.min(this.#pauseMs * 2, LAST_PAUSE_MS);
    try {
      this.#spawn(this.#command);
    } catch (error) {
      this.#failed(/** @type {Error} */ (error));
    }
  }

  /** @param {Command} command */
  #spawn({ binary, home, stateDir, configPath, outside }) {
    const [job, ...more] = outside ? ["sync", "--follow", "--socket", outside] : ["serve"];
    // Detached, so that a Ctrl-C meant for the gateway does not end the recorder before the last events.
    const child = spawn(binary, [job, "--home", home, "--state-dir", stateDir, "--parent-pipe", ...more], {
      detached: true,
      windowsHide: true,
      stdio: ["pipe", "ignore", "pipe"],
      env: configPath ? { ...process.env, OPENCLAW_CONFIG_PATH: configPath } : process.env,
    });
    child.on("error", (error) => this.#failed(error));
    if (child.pid === undefined) return;
    this.#process = child;
    child.on("exit", (status, signal) => {
      this.#process = undefined;
      if (status === LEDGER_HELD) return;
      if (!child.killed) this.#log("warn", `${outside ? "the reader of the stores" : "the recorder"} ended with ${signal ?? `status ${status}`}`);
      // A recorder's end breaks the link, which revives it. Nothing else notices a reader's.
      if (outside) setTimeout(() => this.revive(), this.#pauseMs).unref();
    });
    child.unref();
    for (const pipe of [child.stdin, child.stderr]) {
      /** @type {import("node:net").Socket} */ (pipe).unref().on("error", () => {}); // "exit" reports it
    }
    createInterface({ input: child.stderr })
      .on("line", (line) => this.#log("info", line.replace(/^clawtrail: /, "")))
      .on("error", () => {});
  }

  /** @param {Error} error */
  #failed(error) {
    const repair = this.#command?.version ? "install the plugin's package" : 'run "clawtrail install"';
    this.#log("warn", `cannot start the recorder (${error.message}); ${repair} again`);
  }
}
