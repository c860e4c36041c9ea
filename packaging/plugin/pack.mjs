#!/usr/bin/env node
// Packs the plugin and one build of the recorder as an npm package, and prints the file's name.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const OLDEST_OPENCLAW = "2026.7.1-2";
const NEWEST_OPENCLAW = "2026.9.6";

const [program, goos, goarch, version, destination, ...extras] = process.argv.slice(2);
if (!destination) {
  console.error("usage: pack.mjs PROGRAM GOOS GOARCH VERSION DESTINATION [FILE...]");
  process.exit(2);
}
const root = path.join(import.meta.dirname, "../..");
const platform = goos === "windows" ? "win32" : goos;
const cpu = goarch === "amd64" ? "x64" : goarch;
const bin = `bin/${path.basename(program)}`;

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "clawtrail-package-"));
try {
  const code = fs.globSync("*.js", { cwd: path.join(root, "plugin") }).filter((name) => !name.endsWith(".test.js"));
  const files = [...code.map((name) => `plugin/${name}`), "packaging/plugin/README.md", "LICENSE"].map((name) => path.join(root, name));
  for (const file of [...files, ...extras]) fs.cpSync(file, path.join(folder, path.basename(file)));
  fs.cpSync(program, path.join(folder, bin));

  /** @type {(name: string, more: (manifest: Record<string, object>) => object) => void} */
  const extend = (name, more) => {
    const manifest = JSON.parse(fs.readFileSync(path.join(root, "plugin", name), "utf8"));
    fs.writeFileSync(path.join(folder, name), `${JSON.stringify({ ...manifest, version, ...more(manifest) }, null, 2)}\n`);
  };
  extend("openclaw.plugin.json", () => ({}));
  extend("package.json", ({ openclaw }) => ({
    name: `clawtrail-${platform}-${cpu}`,
    description: "The flight recorder for an OpenClaw gateway: the plugin, with the recorder inside.",
    keywords: ["openclaw", "openclaw-plugin", "audit"],
    os: [platform],
    cpu: [cpu],
    bin: { clawtrail: bin },
    // ClawHub requires both.
    openclaw: { ...openclaw, compat: { pluginApi: `>=${OLDEST_OPENCLAW}` }, build: { openclawVersion: NEWEST_OPENCLAW } },
  }));
  fs.mkdirSync(destination, { recursive: true });
  execFileSync("npm", ["pack", "--loglevel=error", "--pack-destination", path.resolve(destination)], { cwd: folder, stdio: "inherit" });
} finally {
  fs.rmSync(folder, { recursive: true });
}
