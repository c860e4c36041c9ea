// Events as rows, newest first.
import { here } from "./address.js";
import { el, fill, recorded } from "./dom.js";
import { nothing } from "./filters.js";
import { longDay } from "./format.js";
import { marks, result, sign, summary, when, who } from "./item.js";
import { button, every, failure, later } from "./parts.js";

const liveInterval = 1500;

/** @param {Item} item */
export function row(item) {
  return el("div.row", {}, when(item), sign(item),
    el("div.what", {}, el("a.open", { href: here({ event: item.id }) }, summary(item)), result(item), marks(item, false),
      item.gateway && el("span.badge.plain.gateway", { title: "Gateway" }, el("span.clip", {}, recorded(item.gateway)))),
    el("div.asker", {}, who(item)), el("span.where.muted.clip", {}, recorded(item.where)));
}

/**
 * Lists what passes filters, a page at a time.
 * @param {Visit} visit @param {Params} filters
 * @param {{ show?: (item: Item) => HTMLElement, none?: Child, live?: boolean }} [options]
 */
export function eventList(visit, filters, { show = row, none = nothing(visit, "events"), live = false } = {}) {
  const list = el("div.list"), foot = el("footer");
  let lastDay = "", latest = "";
  /** @param {Answers["events"]} page */
  function append({ items, next }) {
    for (const item of items) {
      const day = longDay(item.timestamp);
      if (day !== lastDay) list.append(el("h3.day", {}, (lastDay = day)));
      list.append(show(item));
    }
    fill(foot, next && button("Show earlier", async () => {
      live = false; // it would take them away again
      append(await visit.ask("events", { ...filters, before: next }));
    }));
  }
  /** @param {Answers["events"]} page */
  function replace(page) {
    if (latest === (latest = JSON.stringify(page))) return;
    const focused = document.activeElement?.getAttribute("href");
    lastDay = "";
    fill(list, !page.items.length && none);
    append(page);
    [...list.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
  }
  return later(visit.ask("events", filters), (page) => {
    replace(page);
    if (live) {
      void every(visit.signal, liveInterval, async () => live && visit.ask("events", filters).then(replace, (error) => {
        latest = "";
        list.querySelector(".alert")?.remove();
        list.prepend(failure(error));
      }));
    }
    return [list, foot];
  });
}
