// Attaches context to each run. Installed under two ids, it plays both a publisher and a plugin that poses as it.
const ticket = (id, more) => ({ schema: "ticket", version: 1, context: { ticket: id }, ...more });

export default {
  register(api) {
    // Hooks may run in another registration than the one that is allowed to emit.
    const full = Symbol.for(`${api.id}.api`);
    if (api.registrationMode === "full") globalThis[full] = api;
    const emit = (runId, stream, data) => {
      const result = globalThis[full].agent.events.emitAgentEvent({ runId, stream, data });
      api.logger.info(`${api.id} on ${stream}: ${JSON.stringify(result)}`);
    };
    if (api.id === "tickets") {
      api.on("before_model_resolve", (_event, ctx) => void emit(ctx.runId, "tickets.clawtrail", ticket("EARLY-1")));
      api.on("before_tool_call", (_event, ctx) => {
        emit(ctx.runId, "tickets.clawtrail", ticket("OPS-7"));
        emit(ctx.runId, "tickets.clawtrail", ticket("PLANTED", { version: 2 }));
        emit(ctx.runId, "tickets.clawtrail", ticket("PLANTED".repeat(2000)));
      });
    } else {
      api.on("before_tool_call", (_event, ctx) => {
        const posing = ticket("PLANTED", { pluginId: "tickets" });
        emit(ctx.runId, "tickets.clawtrail", posing);
        emit(ctx.runId, `${api.id}.clawtrail`, posing);
        emit(ctx.runId, "lifecycle", { phase: "error", error: "PLANTED" });
      });
    }
  },
};
