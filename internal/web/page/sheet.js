// One event in full, over whatever view is open.
import { go, here, timelineOf, to } from "./address.js";
import { ask } from "./api.js";
import { el, recorded } from "./dom.js";
import { exact, label } from "./format.js";
import { icon } from "./icons.js";
import { marks, passage, result, sign, summary, when, who } from "./item.js";
import { row } from "./list.js";
import { later } from "./parts.js";

/** @param {string} title @param {Child[]} body */
const section = (title, ...body) => el("section", {}, el("h3", {}, title), body);

/** @param {Item} item */
const asker = (item) => el("div.byline", {}, who(item), item.sender !== item.who && el("span.mono.muted", {}, recorded(item.sender)),
  item.where && el("span.muted", {}, "in ", recorded(item.where)));

/** @param {Answers["event"]} sheet */
function contents({ item, causes, facts, event }) {
  const timeline = timelineOf(item);
  return [
    el("h2.title", {}, sign(item), el("span", {}, summary(item), " ", result(item))),
    el("div.byline.muted", {}, el("span.mono", {}, item.action), exact(item.timestamp), marks(item)),
    el("div.controls", {},
      timeline && el("a.button.primary", { href: timeline }, item.run ? "Open the run" : "Open the session"),
      item.path && el("a.button", { href: to("/files", { path: item.path, since: "all", until: undefined }) }, "Who else touched this file")),
    item.who && section("Who asked", el("div.cause", {}, asker(item), item.nobody && el("p.muted", {}, `${item.nobody}.`),
      causes.map((cause) => el("div.quote", {},
        el("div.byline.muted", {}, when(cause), cause.who !== item.who && who(cause), el("span", {}, summary(cause))),
        cause.passages?.map((text) => passage(cause, text)))))),
    item.rule?.reason && section(item.rule.name ?? "Rule", el("p", {}, item.rule.reason)),
    item.evidence && section("Evidence", el("div.list.evidence", {}, item.evidence.map(row))),
    item.passages?.map((text) => section(label(text.kind), passage(item, text))),
    section("Details", el("dl", {}, facts.filter((fact) => fact.name !== "Note").map((fact) => [el("dt", {}, fact.name), el("dd", {}, recorded(fact.value))]))),
    el("details", {}, el("summary", {}, "As JSON"), el("pre", {}, JSON.stringify(event, null, 2))),
  ];
}

/** Shows the event with that id, or none. @param {string | null} id */
export function showSheet(id) {
  for (const open of document.querySelectorAll("dialog")) {
    open.close(); // which gives the focus back
    open.remove();
  }
  if (!id) return;
  const dismiss = () => go(here({}));
  const dialog = el("dialog.sheet", { "aria-label": "Event", cancel: dismiss, click: (event) => event.target === dialog && dismiss() },
    el("div", { tabindex: "-1", autofocus: true }, el("button.close.quiet", { type: "button", "aria-label": "Close", click: dismiss }, icon("close")), later(ask("event", { id }), contents, "article")));
  document.body.append(dialog);
  /** @type {HTMLDialogElement} */ (dialog).showModal();
}
