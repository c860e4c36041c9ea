// Preloaded into the gateway: an exec approval expires after 3 s. OpenClaw has no setting for its 30 minutes.
import { registerHooks } from "node:module";

registerHooks({
  load(url, context, next) {
    const loaded = next(url, context);
    if (!url.includes("/dist/exec-approvals")) return loaded;
    return { ...loaded, source: String(loaded.source).replace("DEFAULT_EXEC_APPROVAL_TIMEOUT_MS = 18e5", "DEFAULT_EXEC_APPROVAL_TIMEOUT_MS = 3e3") };
  },
});
