import { here } from "../address.js";
import { chart } from "../chart.js";
import { el } from "../dom.js";
import { chips, nothing, period, select } from "../filters.js";
import { compact, cost, label, number } from "../format.js";
import { card, heading, lacks, later, shareName, stats, table } from "../parts.js";

/** @param {Visit} visit */
const dimensions = ({ fleet }) => ["person", "sender", "channel", "chat", "agent", "provider", "model", "backend", "trigger", "job", "session", ...(fleet ? ["gateway"] : [])];

/** @param {Sum} sum */
const figures = ({ usage, ...sum }) => [number(usage.calls),
  ...[usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens, usage.total_tokens].map((n) => el("span", { title: number(n) }, compact(n))),
  cost({ usage, ...sum })];

/** @param {Visit} visit @param {Tally} tally @param {string} by @param {Measure} measure */
function breakdown(visit, tally, by, measure) {
  const { total } = tally, { shares, count } = tally.by[by];
  if (!count) return card("", "", nothing(visit, "model calls"));
  const coloured = tally.series.filter((series) => series.label !== undefined).length;
  /** Unattended turns lead on to their jobs, and all else to what was done. @param {Share} share */
  const addressOf = ({ filter }) => filter && (filter.trigger === "cron" ? here({ ...filter, by: "job" })
    : here({ ...filter, by: undefined, measure: undefined, grain: undefined }, "/activity"));
  const name = (/** @type {Share} */ share, /** @type {number} */ i) => el(share.filter ? "a.key.open" : "span.key", { href: addressOf(share) },
    el(`span.swatch.series-${Math.min(i, coloured)}`), el("span.clip", {}, shareName(share)));
  return [
    stats([["Estimated cost", cost(total)], ["Model calls", number(total.usage.calls)], ["Input", compact(total.usage.input_tokens)],
      ["Output", compact(total.usage.output_tokens)], ["Cache read", compact(total.usage.cache_read_tokens)], ["Cache write", compact(total.usage.cache_write_tokens)]]),
    card(`${label(measure)} by ${by}`, total.usage.repriced_cost_usd ? "With the prices in your settings" : "OpenClaw's estimate, not a bill",
      chart(visit, tally, measure, (span) => here({ ...span, grain: undefined }), 240)),
    card("", "", table([`${label(by)}.main`, "Calls.figure.wide", "Input.figure.wide", "Output.figure.wide", "Cache read.figure.wide", "Cache write.figure.wide", "Tokens.figure", "Cost.figure"],
      shares.map((share, i) => [name(share, i), ...figures(share)])),
    count > shares.length && el("footer.muted", {}, `The largest ${number(shares.length)} of ${number(count)}`)),
    lacks(tally.lacks),
  ];
}

/** @param {Visit} visit */
export function usage(visit) {
  const { params } = visit, by = dimensions(visit).find((name) => name === params.get("by")) ?? "person";
  const measure = params.get("measure") === "tokens" ? "tokens" : "cost", grain = params.get("grain") ?? "";
  // Spend is read by the day, unless the period is too short for that.
  const brief = params.has("until") ? Date.parse(params.get("until") ?? "") - Date.parse(params.get("since") ?? "") < 2 * 86_400_000 : /h$/.test(params.get("since") ?? "");
  return [
    heading("Usage", "Tokens and what they cost",
      select("Measure", [["cost", "Cost"], ["tokens", "Tokens"]], measure, (measure) => ({ measure })),
      select("Group by", dimensions(visit).map((name) => [name, `By ${name}`]), by, (by) => ({ by })),
      select("Bars", [["", "Auto"], ["day", "Daily"], ["week", "Weekly"], ["month", "Monthly"]], grain, (grain) => ({ grain })), period(visit)),
    chips(visit),
    later(visit.ask("tally", { ...visit.filters, by, measure, stack: "true", top: "100", grain: grain || (brief ? "hour" : "day") }),
      (tally) => breakdown(visit, tally, by, measure), "div.stack"),
  ];
}
