// Is it recording, is it complete, does it verify?
import { to } from "../address.js";
import { el, fill } from "../dom.js";
import { count, label, moment } from "../format.js";
import { icon } from "../icons.js";
import { every, later } from "../parts.js";

/** The tone and the meaning of each state of coverage. @type {Record<string, string[]>} */
export const states = {
  complete: ["ok", "The plugin and OpenClaw's stores agree"],
  recovered: ["recovered", "The stores supplied what the plugin missed"],
  stored_only: ["info", "Read from OpenClaw's stores, without the plugin"],
  live_only: ["info", "No store has confirmed it yet"],
  unverified: ["info", "Its backend or OpenClaw version is not known"],
  limited: ["warning", "Its backend hides actions or tokens"],
  untried: ["warning", "Its backend or OpenClaw version is untried"],
  incomplete: ["failed", "Something is known to be missing"],
};

/** @param {string} tone @param {string} title @param {Child} detail */
export const verdict = (tone, title, detail, path = "/health") =>
  el("a.card.verdict", { href: to(path) }, el("span.sign", { "data-tone": tone }, icon(tone === "recovered" ? "ok" : tone)), el("div", {}, el("strong", {}, title), el("p.muted", {}, detail)));

/** @param {Answers["health"]} health */
function recording({ checks, records }) {
  const gateway = checks.find((check) => check.section === "recorder" && check.name === "gateway");
  const troubles = checks.filter((check) => check.result === "failed" || check.result === "warning").length;
  const detail = troubles ? `${count(troubles, "check")} to look at` : `${count(records, "record")} in the ledger`;
  if (!gateway) return verdict("info", "No gateway attached", detail);
  return verdict(gateway.result === "ok" && troubles ? "warning" : gateway.result, label(gateway.state), detail);
}

/** @param {Answers["coverage"]} coverage */
function complete({ total, days }) {
  if (!days.length) return verdict("info", "Nothing to cover", "No actions in this period");
  const [tone, meaning] = states[total.state], affected = days.filter((day) => day.state === total.state).length;
  return verdict(tone, label(total.state), tone === "failed" && affected ? `${meaning} on ${affected} of ${count(days.length, "day")}` : meaning);
}

/** @param {Answers["health"]} health */
function verified({ verification: { at, records, error } }) {
  if (!at) return verdict("info", "Verifying…", "Checking every record against the signature");
  return error ? verdict("failed", "Does not verify", error) : verdict("ok", "Verified", `${count(records ?? 0, "record")} unaltered at ${moment(at)}`);
}

/** @param {Visit} visit @param {Promise<Answers["health"]>} health @param {Promise<Answers["coverage"]>} coverage */
export function verdicts(visit, health, coverage) {
  const live = later(health, recording), proof = later(health, verified);
  let waited = 0, running = true;
  void every(visit.signal, 1000, async () => {
    if (!running && ++waited % 15) return;
    const now = await visit.ask("health").catch((/** @type {Error} */ error) => fill(live, verdict("failed", "No answer", label(error.message))));
    running = now?.verification.running ?? false;
    for (const [place, next] of /** @type {const} */ ([[live, now && recording(now)], [proof, now && verified(now)]])) {
      if (next && next.textContent !== place.textContent) fill(place, next);
    }
  });
  return el("div.thirds", {}, live, later(coverage, complete), proof);
}
