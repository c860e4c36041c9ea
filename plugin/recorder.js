// Finds the recorder: the one that `clawtrail install` named, or the one inside the plugin's own package.
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";

/** A socket's path must fit in 104 bytes on macOS. */
const MAX_SOCKET_DIR = 88;

/** @typedef {{socket: string, command: import("./child.js").Command}} Recorder */

/**
 * Where the recorder of a home listens. The recorder works this out too, and both are tested on the same cases.
 * @param {string} home
 * @param {string} [platform]
 */
export function ingestAddress(home, platform = process.platform) {
  const tag = `clawtrail-${createHash("sha256").update(home).digest("hex").slice(0, 16)}`;
  if (platform === "win32") return `\\\\.\\pipe\\${tag}-ingest`;
  return `${Buffer.byteLength(home) > MAX_SOCKET_DIR ? `/tmp/${tag}` : home}/ingest.sock`;
}

/**
 * Throws an error that says what to do, when there is none to use.
 * @param {string} rootDir The plugin's folder.
 * @param {() => string} stateDir The gateway's.
 * @returns {Recorder}
 */
export function findRecorder(rootDir, stateDir) {
  const read = (/** @type {string} */ name) => JSON.parse(readFileSync(path.join(rootDir, name), "utf8"));
  const manifest = existsSync(path.join(rootDir, "package.json")) ? read("package.json") : {};
  if (manifest.bin) return packaged(manifest, rootDir, stateDir());
  try {
    return installed(read("recorder.json"));
  } catch (cause) {
    throw new Error(`cannot use recorder.json (${/** @type {Error} */ (cause).message}); run "clawtrail install" again`, { cause });
  }
}

/**
 * @param {import("./pick.js").Fields} written
 * @returns {Recorder}
 */
function installed({ socket, binary, home, stateDir, configPath, outside }) {
  if (![socket, binary, home, stateDir].every((field) => field && typeof field === "string")) throw new Error("a field is missing");
  return { socket, command: { binary, home, stateDir, configPath, outside: outside ? socket : undefined } };
}

/**
 * @param {{name: string, version: string, bin: {clawtrail: string}}} manifest
 * @param {string} rootDir
 * @param {string} stateDir
 * @returns {Recorder}
 */
function packaged({ name, version, bin }, rootDir, stateDir) {
  // OpenClaw installs an archive whatever its "os" and "cpu" say.
  const wanted = `clawtrail-${process.platform}-${process.arch}`;
  if (name !== wanted) throw new Error(`this is the package ${name}, and this machine needs ${wanted}`);
  const home = path.resolve(stateDir, "clawtrail");
  return { socket: ingestAddress(home), command: { binary: path.join(rootDir, bin.clawtrail), home, stateDir, version } };
}
