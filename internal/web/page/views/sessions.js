import { here } from "../address.js";
import { el, recorded } from "../dom.js";
import { chips, nothing, period } from "../filters.js";
import { compact, moment, number, shortID } from "../format.js";
import { card, heading, later, table } from "../parts.js";

/** @param {Session} session */
function cells(session) {
  return [
    el("a.open.two-lines", { href: `/session?${new URLSearchParams({ id: session.id })}` },
      el("strong.clip", {}, session.who.map((name, i) => [i > 0 && ", ", recorded(name)]), !session.who.length && "–"),
      el("span.mono.muted.clip", {}, session.gateways?.map(({ name }) => [recorded(name), " · "]), recorded(shortID(session.id)), " · ", recorded(session.key))),
    recorded(session.agent), moment(session.last), number(session.prompts), number(session.commands), number(session.failures), compact(session.usage.total_tokens),
  ];
}

/** @param {Visit} visit */
export function sessions(visit) {
  const limit = Number(visit.params.get("limit") ?? 50);
  return [
    heading("Sessions", "Conversations, the latest first", period(visit)), chips(visit),
    card("", "", later(visit.ask("sessions", { ...visit.filters, limit: String(limit) }), ({ sessions, count }) => (count ? [
      table(["Session.main", "Agent.wide", "Last active", "Prompts.figure.wide", "Commands.figure.wide", "Failures.figure.wide", "Tokens.figure.wide"], sessions.map(cells)),
      el("footer", {}, el("span.muted", {}, `${number(sessions.length)} of ${number(count)}`),
        count > limit && limit < 1000 && el("a.button", { href: here({ limit: String(Math.min(1000, limit * 4)) }) }, "Show more")),
    ] : nothing(visit, "sessions")))),
  ];
}
