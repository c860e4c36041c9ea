import { svg } from "./dom.js";

const ring = "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0";

/** @type {Record<string, string>} */
const paths = {
  overview: "M2.5 2.5h4.5v6H2.5zM9.5 2.5h4v3h-4zM9.5 8h4v5.5h-4zM2.5 11h4.5v2.5H2.5z",
  activity: "M1.5 8h3l2-5 3 10 2-5h3",
  prompt: "M2.5 3h11v8h-6l-3 2.5V11h-2z",
  people: "M10.5 5a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0M3 13.5c.5-5 9.5-5 10 0",
  file: "M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5",
  metric: "M3.5 13.5V9M8 13.5v-11M12.5 13.5V6",
  finding: "M8 2.3 14.3 13H1.7zM8 6.5v3M8 11.2v.1",
  health: "M8 1.8 13.3 4c0 5-1.8 8.5-5.3 10.2C4.5 12.5 2.7 9 2.7 4zM5.8 7.8l1.6 1.6 2.9-3.1",
  gateways: "M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.7v.1M5 11.2v.1",
  command: "m3 4.5 3.5 3.5L3 11.5M8.5 12H13",
  agent: "M8 2c.6 3.8 2.2 5.4 6 6-3.8.6-5.4 2.2-6 6-.6-3.8-2.2-5.4-6-6 3.8-.6 5.4-2.2 6-6",
  tool: "M6 2v3M10 2v3M4 5h8v2.5a4 4 0 0 1-8 0zM8 11.5V14",
  approval: "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  subagent: "M4 2.5V8a2.5 2.5 0 0 0 2.5 2.5H13M10 7.5l3 3-3 3",
  model: "M2.5 5.5h10L10 3M13.5 10.5h-10L6 13",
  dot: "M10 8a2 2 0 1 1-4 0 2 2 0 0 1 4 0",
  ok: `${ring}M5.5 8.2l1.7 1.7 3.3-3.6`,
  info: `${ring}M8 7.5V11M8 5.2v.1`,
  warning: `${ring}M8 5v3.5M8 10.8v.1`,
  failed: `${ring}M6 6l4 4M10 6l-4 4`,
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.3 10.3 14 14",
  close: "M4 4l8 8M12 4l-8 8",
  download: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M3 13.5h10",
  theme: `${ring}M8 2v12M8 5h5M8 8h6M8 11h5`,
  leave: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
};

/** @param {string} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: paths[name] ?? paths.dot }));
}

/** @type {Record<string, string>} */
const kindred = { mcp: "tool", token: "metric", recorder: "info", ledger: "info" };

/** @param {string} action */
export function actionIcon(action) {
  const [noun] = action.split(".");
  return icon(kindred[noun] ?? noun);
}
