// The parts of an event, as lists, timelines and the sheet all show them.
import { to } from "./address.js";
import { el, recorded } from "./dom.js";
import { clock, exact } from "./format.js";
import { actionIcon } from "./icons.js";
import { avatar, badge } from "./parts.js";

/** @param {Item} item @param {string} kind */
const marked = (item, kind) => item.marks?.some((mark) => mark.kind === kind);

/** Names who asked, or says why nobody can be named. @param {Item} item */
export function who(item) {
  if (!item.who) return undefined;
  if (!item.person) return el(`span.who.nobody.${marked(item, "ambiguous") ? "ambiguous" : ""}`, { title: item.nobody }, el("span.avatar"), el("span.clip", {}, item.who, item.job && [" ", recorded(item.job)]));
  return el("a.who", { href: to("/person", { person: item.person }), title: item.sender }, avatar(item.who), el("span.clip", {}, recorded(item.who)));
}

/** @param {Item} item */
export const when = (item) => el("time.muted", { datetime: item.timestamp, title: exact(item.timestamp) }, clock(item.timestamp));

/** @param {Item} item */
export function sign(item) {
  const tone = item.failed ? "failed" : item.rule || item.action.startsWith("health.") ? item.severity : item.action.split(".")[0];
  return el("span.sign", { "data-tone": tone }, actionIcon(item.action));
}

/** @param {Item} item */
export function summary(item) {
  const prose = /^(prompt|agent|token|session|recorder|health|turn|subagent|ledger)\./.test(item.action);
  return [el("span.verb", {}, item.verb), " ", item.object && el(prose ? "bdi" : "bdi.mono", { dir: prose ? "auto" : "ltr" }, masked(item, item.object))];
}

/** @param {Item} item */
export const result = (item) => item.result && badge(item.failed ? "failed" : item.result === "allowed" ? "ok" : "plain", item.result);

/** Shows how an event falls short of a plain observation: in full, or as a word that explains itself on request. @param {Item} item */
export function marks(item, inFull = true) {
  return item.marks?.map((mark) => el(`span.mark.${mark.kind}`, { title: mark.text }, inFull ? recorded(mark.text) : mark.kind));
}

/** Sets the masks in an event's text apart. @param {Item} item @param {string} text @returns {Child} */
function masked(item, text) {
  if (!marked(item, "redacted")) return text;
  return text.split(/(\[REDACTED\])/).map((piece, i) => (i % 2 ? el("span.mark.redacted", { title: "A secret was masked here" }, piece) : piece));
}

/** @type {Record<string, string>} */
const diffLines = { "+": "added", "-": "removed", "@": "hunk" };

/** @param {Item} item @param {Passage} passage */
export function passage(item, { kind, text }) {
  if (kind === "prompt" || kind === "message") return el(`div.prose.${kind}`, { dir: "auto" }, masked(item, text.trim()));
  if (kind !== "diff") return el(`pre.${kind}`, {}, masked(item, text.trimEnd()));
  return el("pre.diff", {}, text.trimEnd().split("\n").map((line) => el(`span.line.${diffLines[line[0]] ?? ""}`, {}, masked(item, `${line}\n`))));
}
