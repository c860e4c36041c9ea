import { to } from "../address.js";
import { chart } from "../chart.js";
import { el } from "../dom.js";
import { chips, nothing, period } from "../filters.js";
import { compact, cost, count, number } from "../format.js";
import { card, heading, later, meter, shareName, stats } from "../parts.js";
import { heard } from "./gateways.js";
import { verdicts } from "./verdicts.js";

/** Ranks by cost, or by tokens where nothing has a price. @param {string} title @param {Ranking} ranking @param {(share: Share) => string | undefined} addressOf */
function top(title, ranking, addressOf) {
  const shares = ranking.shares.filter((share) => share.value).slice(0, 5), priced = shares.some((share) => share.cost_usd > 0);
  const size = (/** @type {Share} */ share) => (priced ? share.cost_usd : share.usage.total_tokens);
  return card(title, priced ? "by cost" : "by tokens", el("div.meters", {}, shares.length
    ? shares.map((share) => meter(shareName(share), priced ? cost(share) : compact(size(share)), size(share) / size(shares[0]), addressOf(share)))
    : el("p.muted", {}, "None in this period.")));
}

/** @param {Visit} visit @param {Tally} tally */
function summary(visit, tally) {
  const { total, by } = tally;
  if (!total.prompts && !total.commands && !total.usage.calls) return card("", "", nothing(visit, "turns"));
  const within = (/** @type {string} */ path, /** @type {Params} */ params = {}) => to(path, { ...visit.filters, since: visit.params.getAll("since"), ...params });
  const inActivity = (/** @type {Share} */ share) => share.filter && within("/activity", share.filter);
  return [
    stats([["Prompts", number(total.prompts), within("/activity", { action: "prompt.submitted" })],
      ["Commands", number(total.commands), within("/activity", { action: "command.executed" })],
      ["Failures", number(total.failures), within("/activity", { action: "tool.failed,session.error" })],
      ["Findings", number(total.findings), within("/findings")],
      ["Tokens", compact(total.usage.total_tokens), within("/usage", { measure: "tokens" })], ["Estimated cost", cost(total), within("/usage")]]),
    card("Activity", count(total.events, "event"), chart(visit, tally, "events", (span) => within("/activity", span))),
    el("div.halves", {},
      card("Spend", cost(total), chart(visit, tally, "cost", (span) => within("/usage", span), 130)),
      card("Findings", count(total.findings, "finding"), chart(visit, tally, "findings", (span) => within("/findings", span), 130))),
    el("div.thirds", {}, top("People", by.person, (share) => (share.filter?.person ? to("/person", share.filter) : inActivity(share))),
      top("Agents", by.agent, inActivity), visit.fleet ? top("Gateways", by.gateway, inActivity) : top("Jobs", by.job, inActivity)),
  ];
}

/** @param {Visit} visit */
export function overview(visit) {
  const tally = visit.ask("tally", { ...visit.filters, by: visit.fleet ? "person,agent,gateway" : "person,agent,job", measure: "cost", top: "6" });
  return [
    heading("Overview", visit.fleet ? "What the fleet's gateways did" : "What the gateway did, and how far the record can be trusted", period(visit)), chips(visit),
    visit.fleet ? heard(visit) : verdicts(visit, visit.ask("health"), visit.ask("coverage", visit.filters)),
    later(tally, (answer) => summary(visit, answer), "div.stack"),
  ];
}
