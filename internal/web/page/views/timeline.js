// A run or a session as a conversation.
import { here } from "../address.js";
import { el, fill, recorded } from "../dom.js";
import { chips } from "../filters.js";
import { compact, cost, dollars, label, longDay, number, shortID } from "../format.js";
import { marks, passage, result, sign, summary, when, who } from "../item.js";
import { button, card, empty, failure, heading, lacks, later, stats } from "../parts.js";

const firstPage = 200, laterPage = 2500;
const unasked = 20_000; // steps that are loaded before the reader has to ask for more
const blockSize = 40; // steps that the browser lays out together, and only when they are near the screen

/** @param {Item} item */
function step(item) {
  const href = here({ event: item.id }), minor = /^(token|turn|session)\./.test(item.action) && !item.failed;
  return el(minor ? "div.step.minor" : "div.step", { "data-events": `${item.id} ${item.request ?? ""}` }, sign(item),
    el("div.body", {},
      el("div.line", {}, el("a.open", { href }, summary(item)), result(item), marks(item),
        el("span.push.muted", {}, item.cost_usd && el("span", {}, dollars(item.cost_usd)), item.duration && el("span", {}, item.duration), when(item))),
      item.passages?.map((text) => passage(item, text)),
      item.abridged && el("a.rest", { href }, "Show all of it")));
}

/** Says who asked, from where, for the steps below it. @param {Item} item @param {boolean} inRun */
function byline(item, inRun) {
  return el("header.turn", {}, item.depth && el("strong", {}, "Subagent for"), who(item),
    item.sender !== item.who && el("span.mono.muted.wide", {}, recorded(item.sender)), item.where && el("span.muted", {}, "in ", recorded(item.where)),
    item.agent && el("span.muted", {}, "to agent ", recorded(item.agent)),
    item.run && (!inRun || item.depth) && el("a.push.mono", { href: `/run?${new URLSearchParams({ id: item.run })}` }, "run ", recorded(shortID(item.run))));
}

/** Returns a function that adds steps to list, under a new byline whenever the run or the asker changes. @param {HTMLElement} list @param {boolean} inRun */
function appender(list, inRun) {
  let block = list, lastDay = "", depth = -1;
  /** @type {string[]} */
  const turns = [];
  return (/** @type {Item} */ item) => {
    const day = longDay(item.timestamp), turn = JSON.stringify([item.run, item.who]), level = item.depth ?? 0;
    if (day !== lastDay && !level) {
      list.append(el("h3.day", {}, (lastDay = day)));
      depth = -1;
    }
    if (level !== depth || block.childElementCount >= blockSize) {
      block = list.appendChild(el(level ? "div.block.nested" : "div.block"));
      block.style.setProperty("--depth", String((depth = level)));
    }
    if (item.who && turn !== turns[level]) {
      turns[level] = turn;
      block.append(byline(item, inRun));
    }
    // The byline stands for the start of a turn, and a plain end needs no word.
    if (!item.action.startsWith("turn.") || item.result || item.marks || item.action === "turn.enriched") block.append(step(item));
    block.style.setProperty("--steps", String(block.childElementCount));
  };
}

/** @param {Sum} total */
const figures = (total) => stats([["Prompts", number(total.prompts)], ["Commands", number(total.commands)], ["Failures", number(total.failures)],
  ["Model calls", number(total.usage.calls)], ["Tokens", compact(total.usage.total_tokens)], ["Estimated cost", cost(total)]]);

/** @param {Visit} visit */
export function timeline(visit) {
  const { params } = visit, id = params.get("id") ?? "", kind = location.pathname.slice(1);
  const query = { ...visit.filters, id, since: params.has("since") ? visit.filters.since : [] }; // a timeline has no default period
  const list = el("div.timeline"), foot = el("footer"), sums = el("div.sums", { "aria-busy": "true" }), notes = el("div");
  const append = appender(list, kind === "run");
  let sought = params.get("at");

  /** @param {Answers["timeline"]} page @returns {Promise<void>} */
  async function show({ items, next, total, lacks: missing }) {
    const coming = next && next % unasked < unasked - laterPage ? more(next) : undefined;
    coming?.catch(() => {}); // it is awaited below
    for (const [i, item] of items.entries()) {
      append(item);
      if (i % firstPage === firstPage - 1) await new Promise((resolve) => setTimeout(resolve));
    }
    const found = sought && list.querySelector(`[data-events~="${CSS.escape(sought)}"]`);
    if (found) {
      sought = null;
      found.classList.add("sought");
      found.scrollIntoView({ block: "center" });
    }
    if (coming) return show(await coming);
    fill(foot, next && button("Show more", async () => show(await more(next))));
    fill(sums, total && figures(total));
    fill(notes, lacks(missing));
    sums.removeAttribute("aria-busy");
  }
  const more = (/** @type {number} */ offset) => visit.ask("timeline", { ...query, offset: String(offset), limit: String(laterPage) });

  const first = visit.ask("timeline", { ...query, limit: String(firstPage) });
  const session = later(first.then(({ items }) => items[0]?.session, () => undefined), (id) =>
    kind === "run" && id && el("a.button", { href: `/session?${new URLSearchParams({ id, at: params.get("at") ?? "" })}` }, "Whole session"), "span");
  return [
    heading([label(kind), " ", el("span.mono", {}, recorded(shortID(id)))], shortID(id) !== id && el("span.mono", {}, id), session,
      el("a.button", { href: `/activity?${new URLSearchParams({ [kind]: id, since: "all" })}` }, "Search and export")),
    chips(visit),
    later(first, (page) => {
      if (!page.items.length) return card("", "", empty("No events match", "Take a filter off to see more."));
      setTimeout(() => show(page).catch((error) => fill(foot, failure(error)))); // once the list is in the page
      return [sums, card("", "", list, foot), notes];
    }, "div.stack"),
  ];
}
