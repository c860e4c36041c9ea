import { here } from "../address.js";
import { el } from "../dom.js";
import { chips, nothing, period, searchBox } from "../filters.js";
import { count } from "../format.js";
import { eventList } from "../list.js";
import { card, empty, heading, later, meter, shareName } from "../parts.js";

/** @param {Visit} visit */
export function files(visit) {
  const { params, content } = visit, chosen = params.has("path");
  const filters = { ...visit.filters, action: params.get("action") ?? (chosen ? "file" : "file.created,file.modified") };
  const byPerson = (/** @type {Tally} */ { by: { person: { shares } } }) => shares.length > 0 && card("Who touched it", "", el("div.meters", {},
    shares.map((share) => meter(shareName(share), count(share.events, "time"), share.events / shares[0].events, share.filter && here(share.filter)))));
  return [
    heading("Files", "Reads and changes by the agent's file tools. For what a shell command did, search the activity.", period(visit)),
    searchBox(visit, "path", "A file, a folder or a pattern, such as src/app.ts or *.env"), chips(visit, "path"),
    content ? [
      chosen && later(visit.ask("tally", { ...filters, by: "person" }), byPerson),
      card(chosen ? "History" : "Latest changes", "", eventList(visit, filters, { none: nothing(visit, chosen ? "reads or changes" : "file changes") })),
    ] : card("", "", empty("Paths are content", "This token reads metadata only. Ask the gateway's owner for one that reads content.")),
  ];
}
