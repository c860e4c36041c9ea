// The address holds all that a view shows.

export const filterNames = ["since", "until", "gateway", "person", "sender", "channel", "chat", "agent", "session", "run", "trigger", "job",
  "action", "tool", "path", "model", "severity", "source", "search"];

/** @param {URLSearchParams} query @param {Params} changes a value takes the place of those there are, and none removes them */
export function change(query, changes) {
  for (const [name, values] of Object.entries(changes)) {
    query.delete(name);
    for (const value of [values ?? []].flat()) if (value) query.append(name, value);
  }
  return query;
}

/** @param {string} path @param {URLSearchParams} query */
const join = (path, query) => (query.size ? `${path}?${query}` : path);

/** Returns the present address with some parameters changed. @param {Params} changes */
export function here(changes, path = location.pathname) {
  return join(path, change(new URLSearchParams(location.search), { event: undefined, ...changes }));
}

/** Returns the address of a view over the present period. @param {string} path @param {Params} [params] */
export function to(path, params = {}) {
  const now = new URLSearchParams(location.search);
  return join(path, change(new URLSearchParams(), { since: now.getAll("since"), until: now.getAll("until"), ...params }));
}

/** Returns the address of the run, or else the session, that holds an event. @param {Item} item */
export function timelineOf({ id, run, session }) {
  if (run) return `/run?${new URLSearchParams({ id: run, at: id })}`;
  return session && `/session?${new URLSearchParams({ id: session, at: id })}`;
}

/** @param {string} address */
export function go(address) {
  history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** The period is the last 30 days unless the address names one, or "all". @param {URLSearchParams} params @returns {Params} */
export function filtersOf(params) {
  const filters = Object.fromEntries(filterNames.map((name) => [name, params.getAll(name)]));
  if (params.get("since") === "all") filters.since = [];
  else if (!params.has("since") && !params.has("until")) filters.since = ["30d"];
  return filters;
}
