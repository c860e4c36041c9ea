// A stand-in for the part of OpenClaw's plugin API that the plugin uses.
import { EventEmitter } from "node:events";

export class StandIn {
  logs = [];
  streams = new EventEmitter();

  constructor({ version = "2026.9.6", rootDir, stateDir, pluginConfig, conversationAccess = true } = {}) {
    const subscribe = (name) => (listener) => {
      this.streams.on(name, listener);
      return () => this.streams.off(name, listener);
    };
    const log = (message) => this.logs.push(message);
    this.api = {
      rootDir,
      pluginConfig,
      config: { plugins: { entries: { clawtrail: { enabled: true, hooks: { allowConversationAccess: conversationAccess } } } } },
      logger: { info: log, warn: log },
      runtime: {
        version,
        state: { resolveStateDir: () => stateDir },
        events: { onAgentEvent: subscribe("@agent_event"), onSessionTranscriptUpdate: subscribe("@transcript_update") },
      },
    };
  }

  // Registers the plugin once more. The result's emit() fires a typed hook on this registration, or a stream.
  register(plugin, registrationMode = "full") {
    const hooks = new Map();
    const registration = {
      hooks,
      emit: (name, event, ctx) => (name.startsWith("@") ? void this.streams.emit(name, event) : hooks.get(name)?.(event, ctx)),
    };
    plugin.register({
      ...this.api,
      registrationMode,
      on: (name, handler) => hooks.set(name, handler),
      registerService: (service) => { registration.service = service; },
    });
    return registration;
  }
}
