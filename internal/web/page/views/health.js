import { here } from "../address.js";
import { el, recorded } from "../dom.js";
import { period } from "../filters.js";
import { count, day, label, moment, number } from "../format.js";
import { icon } from "../icons.js";
import { badge, card, code, empty, heading, later } from "../parts.js";
import { states, verdicts } from "./verdicts.js";

/** @param {Check} check */
function checkRow({ section, name, result, state, detail, next }) {
  return el("div.check", {}, el("span.sign", { "data-tone": result }, icon(result)),
    el("div", {}, el("strong", {}, section !== "source" && section !== "sink" && `${label(section)} `, recorded(name)), el("p.muted", {}, recorded(detail)),
      next?.map((step) => el("p.next", {}, "→ ", recorded(step)))),
    badge(result === "info" ? "plain" : result, state));
}

/** @param {Answers["health"]} health */
function checks({ checks, checkpoint }) {
  const of = (/** @type {(section: string) => boolean} */ wanted) => checks.filter((check) => wanted(check.section)).map(checkRow);
  const sources = of((section) => section === "source"), sinks = of((section) => section === "sink");
  const setup = of((section) => section !== "source" && section !== "sink");
  return [
    setup.length > 0 && card("Recorder", "", setup),
    card("Sources", "", sources.length ? sources : empty("No source has been read yet", code("clawtrail install"), " records a gateway.")),
    el("div.halves", {},
      card("Sinks", "", sinks.length ? sinks : empty("Nothing is forwarded", "Add a sink to ", code("config.toml"), " to keep a copy off this machine.")),
      card("Latest checkpoint", "", el("div.padded", {}, el("pre", {}, checkpoint.trim()),
        el("p.muted", {}, "Keep one elsewhere, and ", code("clawtrail verify --checkpoint"), " can show that the ledger was not rebuilt since.")))),
  ];
}

/** @param {Answers["coverage"]} coverage */
function covered({ days, total, notes }) {
  const cell = (/** @type {Coverage} */ c) => el(`a.${states[c.state][0]}`, { href: here({ since: c.day, until: c.day }),
    title: `${day(`${c.day}T12:00`)}: ${label(c.state)}, ${count(c.actions, "action")}` });
  const present = Object.keys(states).filter((state) => days.some((c) => c.state === state));
  return [
    days.length > 0 && card("Coverage by day", `${count(total.actions, "action")}: ${number(total.plugin)} seen live, ${number(total.stores)} in the stores`, el("div.padded", {},
      el("div.days", {}, days.map(cell)),
      el("div.legend", {}, present.map((state) => el("span.key", {}, badge(states[state][0], label(state)), states[state][1]))),
      notes.length > 0 && el("p.muted", {}, `No source supplies: ${notes.join("; ")}.`))),
    card("Gaps and drift", "", total.gaps.length ? total.gaps.toReversed().slice(0, 200).map((gap) =>
      el("div.check", {}, el("span.sign", { "data-tone": "warning" }, icon("warning")),
        el("div", {}, el("a.open", { href: here({ event: gap.event }) }, el("strong", {}, recorded(label(gap.summary)))), el("p.muted", {}, label(gap.filling))),
        el("time.muted", {}, moment(gap.timestamp))))
      : empty("No gaps in this period", "Whatever is dropped, skipped or unreadable would be listed here."),
    total.gaps.length > 200 && el("footer.muted", {}, `The latest 200 of ${number(total.gaps.length)}`)),
  ];
}

/** @param {Visit} visit */
export function health(visit) {
  const standing = visit.ask("health"), coverage = visit.ask("coverage", { since: visit.filters.since, until: visit.filters.until });
  return [
    heading("Health", "Where the record comes from, where it goes, and what it lacks", period(visit)),
    verdicts(visit, standing, coverage), later(coverage, covered, "div.stack"), later(standing, checks, "div.stack"),
  ];
}
