import { here, to } from "../address.js";
import { chart } from "../chart.js";
import { el, recorded } from "../dom.js";
import { chips, nothing, period } from "../filters.js";
import { compact, cost, count, day, number } from "../format.js";
import { eventList } from "../list.js";
import { avatar, card, heading, later, shareName, stats, table } from "../parts.js";

/** @param {Share} share */
function cells(share) {
  const known = share.filter?.person, href = share.filter && to(known ? "/person" : "/activity", share.filter);
  return [
    el(href ? "a.who.open" : "span.who", { href }, known ? avatar(share.label) : el("span.avatar"), el("span.clip", {}, shareName(share)),
      known && share.label !== share.value && el("span.mono.muted.clip", {}, recorded(share.value))),
    share.last && day(share.last), number(share.prompts), number(share.commands), number(share.findings), compact(share.usage.total_tokens), cost(share),
  ];
}

/** @param {Visit} visit */
export function people(visit) {
  return [
    heading("People", "Everybody who had the agent do something", period(visit)), chips(visit),
    card("", "", later(visit.ask("tally", { ...visit.filters, by: "person", top: "1000" }), ({ by: { person } }) => {
      const shares = person.shares.filter((share) => share.filter || share.prompts || share.usage.calls);
      return shares.length ? [
        table(["Person.main", "Last active.wide", "Prompts.figure", "Commands.figure.wide", "Findings.figure.wide", "Tokens.figure.wide", "Cost.figure"], shares.map(cells)),
        person.count > person.shares.length && el("footer.muted", {}, `The most active ${number(person.shares.length)} of ${number(person.count)}`),
      ] : nothing(visit, "people");
    })),
  ];
}

const tabs = [["Everything", ""], ["Prompts", "prompt.submitted"], ["Commands", "command.executed"], ["File changes", "file.created,file.modified"],
  ["Approvals", "approval"], ["Findings", "finding"]];

/** @param {Visit} visit */
export function person(visit) {
  const { filters, params } = visit, asked = params.get("person") ?? "";
  const tally = visit.ask("tally", { ...filters, action: undefined, by: "person,sender" });
  const theirs = (/** @type {string} */ path) => to(path, { person: asked });
  return [
    heading(later(tally, ({ by }) => {
      const name = by.person.count === 1 ? by.person.shares[0].label : asked;
      return [avatar(name), recorded(name)];
    }, "span.who"), later(tally, ({ by }) => by.sender.shares.map((share, i) => [i > 0 && " · ", recorded(share.value)]), "span.mono"),
    el("a.button", { href: theirs("/sessions") }, "Sessions"), el("a.button", { href: theirs("/activity") }, "Search"), period(visit)),
    chips(visit, "person", "action"),
    later(tally, ({ total, ...rest }) => total.events > 0 && [
      stats([["Prompts", number(total.prompts)], ["Commands", number(total.commands)], ["Failures", number(total.failures)],
        ["Findings", number(total.findings), theirs("/findings")], ["Tokens", compact(total.usage.total_tokens)], ["Estimated cost", cost(total), theirs("/usage")]]),
      card("Activity", count(total.events, "event"), chart(visit, { total, ...rest }, "events", here, 104)),
    ], "div.stack"),
    card("", "", el("nav.tabs", { "aria-label": "Kinds of event" },
      tabs.map(([name, action]) => el("a", { href: here({ action }), "aria-current": action === (params.get("action") ?? "") && "true" }, name))), eventList(visit, filters)),
  ];
}
