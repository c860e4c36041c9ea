// The pieces that views are made of.
import { el, fill, recorded } from "./dom.js";
import { label } from "./format.js";
import { icon } from "./icons.js";

/** @param {Child} title @param {Child} subtitle @param {Child[]} controls */
export function heading(title, subtitle, ...controls) {
  return el("header.heading", {}, el("div", {}, el("h1", {}, title), el("p.muted", {}, subtitle)), el("div.controls", {}, controls));
}

/** @param {Child} title @param {Child} aside @param {Child[]} body */
export function card(title, aside, ...body) {
  return el("section.card", {}, title && el("header", {}, el("h2", {}, title), el("span.muted", {}, aside)), body);
}

/** @param {string} title @param {Child[]} nextStep */
export function empty(title, ...nextStep) {
  return el("div.empty", {}, el("strong", {}, title), el("p.muted", {}, nextStep));
}

/** @param {unknown} error */
export function failure(error) {
  return el("div.alert.failed", { role: "alert" }, icon("failed"), el("span", {}, label(error instanceof Error ? error.message : String(error))));
}

/** Holds the place of what is on its way. @template T @param {Promise<T>} answer @param {(value: T) => Child} show */
export function later(answer, show, name = "div") {
  const place = el(name, { "aria-busy": "true" });
  answer.then(show).catch(failure).then((shown) => {
    fill(place, shown);
    place.removeAttribute("aria-busy");
  });
  return place;
}

/** A button that is disabled while its work goes on, and says so if that fails. @param {Child} text @param {() => Promise<unknown>} work */
export function button(text, work) {
  const element = el("button.button", { type: "button", async click() {
    if (element.hasAttribute("aria-disabled")) return;
    element.setAttribute("aria-disabled", "true");
    element.parentElement?.querySelector(":scope > .alert")?.remove();
    await work().catch((error) => element.after(failure(error)));
    element.removeAttribute("aria-disabled");
  } }, text);
  return element;
}

/** Calls work every so often, while the page is in view and until signal. @param {AbortSignal} signal @param {number} ms @param {() => Promise<unknown>} work */
export async function every(signal, ms, work) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, ms));
    if (signal.aborted) return;
    if (!document.hidden) await work();
  }
}

/** @param {string} tone @param {Child[]} text */
export const badge = (tone, ...text) => el(`span.badge.${tone}`, {}, text);

/** @param {string} text */
export const code = (text) => el("code", {}, text);

/** @param {[string, string, string?][]} figures each a name, a value and where it leads */
export function stats(figures) {
  return el("div.stats", {}, figures.map(([name, value, href]) => el(href ? "a.stat" : "div.stat", { href }, el("span.muted", {}, name), el("strong", {}, value))));
}

/** A column's title may end in classes: "Cost.figure" is aligned right, and ".wide" is left out on a phone. @param {string[]} columns @param {Child[][]} rows */
export function table(columns, rows) {
  const classes = columns.map((column) => column.replace(/^[^.]*/, ""));
  return el("div.scroll", {}, el("table", {},
    el("thead", {}, el("tr", {}, columns.map((column, i) => el(`th${classes[i]}`, { scope: "col" }, column.split(".")[0])))),
    el("tbody", {}, rows.map((cells) => el("tr", {}, cells.map((cell, i) => el(`td${classes[i]}`, {}, cell)))))));
}

/** A name that is ours, such as (cron), looks different from a recorded one. @param {Share} share */
export const shareName = (share) => (share.value === "" || share.value.startsWith("(") ? el("i.muted", {}, share.label) : recorded(share.label));

/** A name with a figure, over a bar of its share. @param {Child} name @param {string} figure @param {number} part @param {string} [href] */
export function meter(name, figure, part, href) {
  const row = el(href ? "a.meter" : "div.meter", { href }, el("span.clip", {}, name), el("span.figure", {}, figure));
  row.style.setProperty("--part", `${part * 100}%`);
  return row;
}

/** @param {string} name */
export function avatar(name) {
  const characters = [...name];
  const hue = characters.reduce((sum, c) => (sum * 31 + (c.codePointAt(0) ?? 0)) % 7919, 0) % 7;
  return el(`span.avatar.series-${hue}`, { "aria-hidden": "true" }, characters[0]?.toUpperCase());
}

/** @param {string[]} notes */
export function lacks(notes) {
  return notes.length > 0 && el("div.alert.warning", {}, icon("warning"),
    el("div", {}, el("strong", {}, "What the total lacks"), el("ul", {}, notes.map((note) => el("li", {}, note)))));
}
