import { here, timelineOf } from "../address.js";
import { el, recorded } from "../dom.js";
import { chips, nothing, period, select } from "../filters.js";
import { label } from "../format.js";
import { marks, when, who } from "../item.js";
import { eventList, row } from "../list.js";
import { badge, card, code, heading } from "../parts.js";

/** @param {Item} item */
function finding(item) {
  const timeline = timelineOf(item.evidence?.at(-1) ?? item);
  return el("article.finding", {},
    el("header", {}, badge(item.severity, label(item.severity)), el("a.open", { href: here({ event: item.id }) }, item.rule?.name ?? "Finding"), marks(item)),
    el("p.muted", {}, item.rule?.reason),
    item.evidence ? el("div.list.evidence", {}, item.evidence.map(row)) : el("span.mark.missing", {}, "its evidence is no longer on record"),
    el("div.byline.muted", {}, when(item), who(item), item.where && el("span", {}, "in ", recorded(item.where)), el("span.mono", {}, item.rule?.id),
      timeline && el("a.push", { href: timeline }, "See it in context")));
}

/** @param {Visit} visit */
export function findings(visit) {
  const levels = [["", "Any severity"], ["medium", "Medium and up"], ["high", "High and up"], ["critical", "Critical"]];
  const none = nothing(visit, "findings", ["Rules check each event as it is recorded. ", code("clawtrail scan"), " checks the history again."]);
  return [
    heading("Findings", "What the rules noticed, each with its evidence",
      select("Severity", levels, visit.params.get("severity") ?? "", (severity) => ({ severity })), period(visit)),
    chips(visit, "severity"),
    card("", "", eventList(visit, { ...visit.filters, action: "finding.raised", limit: "30" }, { show: finding, none })),
  ];
}
