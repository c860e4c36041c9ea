// The controls that change the address.
import { filterNames, go, here } from "./address.js";
import { el, recorded } from "./dom.js";
import { label, moment, shortID } from "./format.js";
import { icon } from "./icons.js";
import { code, empty } from "./parts.js";

/** @param {string} name @param {string[][]} options each a value and its text @param {string} chosen @param {(value: string) => Params} changes */
export function select(name, options, chosen, changes) {
  return el("select.button", { id: name.replaceAll(" ", "-"), "aria-label": name, change: (event) => go(here(changes(event.target.value))) },
    options.map(([value, text]) => el("option", { value, selected: value === chosen }, text)));
}

const periods = [["1h", "Last hour"], ["24h", "Last 24 hours"], ["7d", "Last 7 days"], ["30d", "Last 30 days"], ["90d", "Last 90 days"], ["all", "All time"]];

/** @param {Visit} visit */
export function period({ params }) {
  const since = params.get("since"), until = params.get("until");
  const bound = (/** @type {string} */ text) => (text.includes("T") && Date.parse(text) ? moment(text) : text);
  const chosen = until ? "custom" : (since ?? "30d");
  const custom = [chosen, `${since ? bound(since) : "…"} – ${until ? bound(until) : "now"}`];
  return select("Period", periods.some(([value]) => value === chosen) ? periods : [custom, ...periods], chosen, (value) => ({ since: value, until: undefined }));
}

/** @param {Visit} visit @param {string} name of its filter @param {string} prompt */
export function searchBox({ params, content }, name, prompt) {
  const input = el("input", { id: "search", type: "search", dir: "auto", value: params.get(name) ?? "", "aria-label": prompt, disabled: !content,
    placeholder: content ? prompt : "This token reads metadata only", autocomplete: "off", spellcheck: "false" });
  return el("form.search", { role: "search", submit(event) {
    event.preventDefault();
    go(here({ [name]: /** @type {HTMLInputElement} */ (input).value }));
  } }, icon("search"), input, content && el("kbd", {}, "/"));
}

/** Shows each filter in force, to be taken off with a click. @param {Visit} visit @param {string[]} except */
export function chips({ params }, ...except) {
  const all = filterNames.filter((name) => !["since", "until", ...except].includes(name)).flatMap((name) => params.getAll(name).map((value) =>
    el("a.chip", { href: here({ [name]: params.getAll(name).filter((other) => other !== value) }), title: "Remove this filter" },
      el("span.muted", {}, label(name)), el("span.clip", {}, recorded(shortID(value))), icon("close"))));
  return all.length > 0 && el("div.chips", {}, all);
}

/** Says that nothing matches, and what to try. @param {Visit} visit @param {string} things @param {Child} [firstStep] */
export function nothing({ params }, things, firstStep) {
  const narrowing = filterNames.slice(2).filter((name) => params.has(name));
  const cleared = Object.fromEntries(narrowing.map((name) => [name, undefined]));
  const allTime = params.get("since") === "all";
  return empty(narrowing.length ? `No ${things} match` : `No ${things} ${allTime ? "yet" : "in this period"}`,
    el("span.steps", {}, !allTime && el("a", { href: here({ since: "all", until: undefined }) }, "Look at all time"),
      narrowing.length > 0 && el("a", { href: here(cleared) }, "Clear the filters")),
    !narrowing.length && (firstStep ?? [code("clawtrail install"), " records a gateway, and ", code("clawtrail sync"), " imports its history."]));
}
