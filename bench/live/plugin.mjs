// Runs the real plugin under a stand-in for the gateway.
import { subscribe } from "node:diagnostics_channel";
import { setTimeout as sleep } from "node:timers/promises";
import { StandIn } from "../../e2e/rig/stand-in.mjs";
import plugin from "../../plugin/index.js";

process.setMaxListeners(0);

export async function until(what, test) {
  for (const end = performance.now() + 120_000; !test(); await sleep(1)) {
    if (performance.now() > end) throw new Error(`timed out waiting for ${what}`);
  }
}

// The newest acknowledgement that the plugin has read, overheard on its socket.
export let acked;
subscribe("net.client.socket", ({ socket }) => socket.on("data", (text) => {
  const at = text.lastIndexOf(":");
  if (text.endsWith("}\n") && at >= 0) acked = parseInt(text.slice(at + 1), 10);
}));

export async function startPlugin(socket) {
  delete globalThis[Symbol.for("clawtrail.producer.v1")];
  acked = undefined;
  const { emit, service } = new StandIn({ pluginConfig: { socket } }).register(plugin);
  service.start();
  await until("the handshake", () => acked === 0);
  return { emit, stop: service.stop };
}
