// Which of a fleet's gateways are heard, and which have gone quiet.
import { here, to } from "../address.js";
import { el, recorded } from "../dom.js";
import { ago, count, exact, number } from "../format.js";
import { badge, card, code, heading, later, stats, table } from "../parts.js";
import { verdict } from "./verdicts.js";

/** @param {string | undefined} time */
const when = (time) => (time ? el("time", { datetime: time, title: exact(time) }, ago(time)) : el("span.muted", {}, "never"));

/** @param {Gateway} gateway */
function cells({ id, name, quiet, last_heard, last_action, events, content }) {
  return [
    el("a.open.two-lines", { href: to("/activity", { gateway: id }) }, el("strong.clip", {}, recorded(name)), el("span.mono.muted.clip", {}, recorded(id))),
    quiet ? badge("failed", "quiet") : badge("ok", "reporting"), when(last_heard), when(last_action), content ? "Content" : "Metadata", number(events),
  ];
}

/** The overview's word on the fleet. @param {Visit} visit */
export function heard(visit) {
  return later(visit.ask("gateways", { limit: "3" }), ({ gateways, count: all, quiet }) => (quiet
    ? verdict("failed", `${number(quiet)} of ${count(all, "gateway")} quiet`,
      [gateways.slice(0, quiet).map(({ name }, i) => [i > 0 && ", ", recorded(name)]), quiet > gateways.length && " and more"], "/gateways")
    : verdict("ok", `${count(all, "gateway")} reporting`, "None has gone quiet", "/gateways")));
}

/** @param {Visit} visit */
export function gateways(visit) {
  const limit = Number(visit.params.get("limit") ?? 200);
  return [
    heading("Gateways", "Every gateway that forwards to the fleet, the quiet ones first"),
    later(visit.ask("gateways", { limit: String(limit) }), ({ gateways, count: all, quiet, quiet_after_minutes }) => [
      stats([["Gateways", number(all)], ["Reporting", number(all - quiet)], ["Quiet", number(quiet)]]),
      card("", "", table(["Gateway.main", "State", "Last heard", "Last action.wide", "Sends.wide", "Events.figure.wide"], gateways.map(cells)),
        el("footer", {}, el("span.muted", {}, `Quiet means not heard for ${quiet_after_minutes} minutes. On that gateway, `, code("clawtrail status"), " says why."),
          all > limit && el("a.button", { href: here({ limit: String(Math.min(100_000, limit * 4)) }) }, "Show more"))),
    ], "div.stack"),
  ];
}
