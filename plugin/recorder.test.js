import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { findRecorder, ingestAddress } from "./recorder.js";
import addresses from "./testdata/addresses.json" with { type: "json" };
import { host, notesIn, scratch, until } from "./testdata/helpers.js";

// Makes a package whose recorder is the stand-in, in a folder that is also the state directory.
function unpack(t, name = `clawtrail-${process.platform}-${process.arch}`) {
  const { dir } = scratch(t);
  const setVersion = (version) => fs.writeFileSync(`${dir}/package.json`, JSON.stringify({ name, version, bin: { clawtrail: "program" } }));
  setVersion("1.0.0");
  fs.symlinkSync(path.join(import.meta.dirname, "testdata/recorder.js"), `${dir}/program`);
  fs.mkdirSync(`${dir}/clawtrail`);
  return { dir, notes: notesIn(`${dir}/clawtrail`), setVersion };
}

test("finds the socket where the recorder puts it", () => {
  for (const { home, platform, address } of addresses) assert.equal(ingestAddress(home, platform), address);
});

test("refuses the package of another platform", (t) => {
  const { dir } = unpack(t, "clawtrail-plan9-mips");
  assert.throws(() => findRecorder(dir, () => dir), { message: `this is the package clawtrail-plan9-mips, and this machine needs clawtrail-${process.platform}-${process.arch}` });
});

test("starts the package's recorder, and after an upgrade the new one, without saying that the gateway is gone", async (t) => {
  const { dir, notes, setVersion } = unpack(t);
  const gateway = host(t, { rootDir: dir, stateDir: dir }, `
    service.start();
    process.stdin.once("data", async () => {
      await service.stop();
      gateway.register(plugin).service.start();
      process.stdin.on("data", () => emit("session_start"));
    });`);
  await until(() => gateway.output.includes("recording"));
  assert.deepEqual(notes("starts")[0].args, ["serve", "--home", `${dir}/clawtrail`, "--state-dir", dir, "--parent-pipe"]);
  setVersion("1.0.1");
  gateway.stdin.write("reload");
  await until(() => gateway.output.split("recording").length === 3);
  assert.deepEqual(notes("ends"), []);
  gateway.stdin.write("go");
  await until(() => notes("envelopes").some((e) => e.hook === "session_start"));
  gateway.stdin.end();
  await until(() => notes("ends").length);
  assert.equal(notes("ends")[0].pid, notes("starts")[1].pid);
  assert.doesNotMatch(gateway.output, /ended with/);
});
