import { go, here } from "../address.js";
import { download } from "../api.js";
import { chart } from "../chart.js";
import { el, fill, recorded } from "../dom.js";
import { chips, period, searchBox } from "../filters.js";
import { compact, count, label } from "../format.js";
import { icon } from "../icons.js";
import { eventList } from "../list.js";
import { button, card, heading, later, meter, shareName } from "../parts.js";

/** @param {Visit} visit */
const dimensions = ({ fleet }) => [...(fleet ? ["gateway"] : []), "person", "channel", "chat", "agent", "trigger", "job", "model"];
const kinds = ["action", "tool", "severity", "source"];
const countedUnasked = 200_000; // events
const opened = new Set(["gateway", "person", "action"]); // which outlasts a change of filters

/** @param {string} name @param {{ name: Child, events: number, filter?: Params }[]} values */
function facet(name, values) {
  const most = Math.max(...values.map((value) => value.events));
  return values.length > 0 && el("details.facet", { open: opened.has(name), toggle: (event) => (event.target.open ? opened.add(name) : opened.delete(name)) },
    el("summary", {}, label(name)),
    el("div.meters", {}, values.map((value) => meter(value.name, compact(value.events), value.events / most, value.filter && here(value.filter)))));
}

/** These counts visit every event, so a large period has them on request. @param {Visit} visit @param {Tally} tally */
function kindFacets(visit, { total }) {
  const show = (/** @type {Answers["choices"]} */ choices) => kinds.map((name) => facet(name,
    (choices[name] ?? []).slice(0, 40).map(({ value, events }) => ({ name: recorded(value), events, filter: { [name]: value } }))));
  if (total.events <= countedUnasked) return later(visit.ask("choices", visit.filters), show);
  const place = el("div", {}, button("Count actions and tools", async () => fill(place, show(await visit.ask("choices", visit.filters)))));
  return place;
}

/** @param {Visit} visit @param {Promise<Tally | undefined>} tally */
function facets(visit, tally) {
  const wide = matchMedia("(min-width: 1100px)").matches;
  return el("details.facets", { open: wide }, el("summary.button", {}, "Filters"),
    later(tally, (answer) => answer && [dimensions(visit).map((name) => facet(name,
      answer.by[name].shares.filter((share) => share.value).map((share) => ({ name: shareName(share), events: share.events, filter: share.filter })))),
    kindFacets(visit, answer)]),
    el("label.muted", {}, el("input", { id: "all", type: "checkbox", checked: visit.params.has("all"),
      change: (event) => go(here({ all: event.target.checked ? "true" : undefined })) }), "List turns, reasoning and token counts"));
}

/** @param {Visit} visit */
export function activity(visit) {
  const { filters, params } = visit, live = params.has("live");
  const list = eventList(visit, { ...filters, all: params.get("all") ?? undefined }, { live });
  // Counting a search reads all that its first page may stop short of, so the list goes first.
  const worthCounting = new Promise((resolve) => (params.has("search")
    ? new MutationObserver(() => resolve(list.querySelector(".row") !== null)).observe(list, { childList: true }) : resolve(true)));
  const tally = worthCounting.then((worth) => (worth ? visit.ask("tally", { ...filters, by: dimensions(visit).join(), top: "12" }) : undefined));
  const exporter = (/** @type {string} */ format) => button([icon("download"), format.toUpperCase()], () => download(filters, format));
  return [
    heading("Activity", "Who made the agent do what",
      el("a.button.live", { id: "live", href: here(live ? { live: undefined } : { live: "true", until: undefined }), "aria-current": live && "true" }, "Live"),
      exporter("csv"), exporter("jsonl"), period(visit)),
    searchBox(visit, "search", "Search prompts, replies, commands, output and diffs"), chips(visit, "search"),
    el("div.beside", {}, facets(visit, tally),
      el("div.stack", {},
        later(tally, (answer) => answer?.total.events &&
          card(count(answer.total.events, "event"), "Drag to choose a period", chart(visit, answer, "events", (span) => here({ ...span, live: undefined }), 104)), "div.histogram"),
        card("", "", list))),
  ];
}
