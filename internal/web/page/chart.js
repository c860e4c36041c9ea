// Bars over time. The server draws them; this adds the tooltip and the choice of a period.
import { draw } from "./api.js";
import { go } from "./address.js";
import { el, fill, recorded, svg } from "./dom.js";
import { day, dollars, minute, moment, month, number } from "./format.js";
import { failure } from "./parts.js";

/** How to write a bucket's start on the axis, and in full. @type {Record<string, ((time: string) => string)[]>} */
const grains = { "quarter-hour": [minute, moment], hour: [moment, moment], "six-hours": [day, moment], day: [day, day],
  week: [day, (time) => `Week of ${day(time)}`], month: [month, month], year: [month, (time) => `Year from ${month(time)}`] };

/** @type {Record<Measure, number>} */
const colours = { events: 0, tokens: 0, cost: 1, findings: 2 };

/**
 * @param {Visit} visit @param {Tally} tally @param {Measure} measure
 * @param {(period: Params) => string} addressOf where a chosen period leads
 */
export function chart(visit, tally, measure, addressOf, height = 150) {
  const starts = tally.edges.slice(0, -1), [onAxis, inFull] = grains[tally.grain];
  const stacked = tally.series.some((series) => series.label !== undefined);
  const series = tally.series.map((s, i) => ({ name: s.label ?? (stacked ? "All others" : measure), values: s[measure], colour: `series-${stacked ? i : colours[measure]}` }));
  const key = (/** @type {(typeof series)[0]} */ s) => el("span.key", {}, el(`span.swatch.${s.colour}`), el("span.clip", {}, recorded(s.name)));
  const write = measure === "cost" ? dollars : number;

  const picture = el("div.picture"), band = el("div.band", { hidden: true }), tip = el("div.tip", { hidden: true, role: "status" });
  let from = -1, at = -1; // buckets: where a drag began, and where the pointer is
  /** @param {number} bucket */
  function point(bucket) {
    at = bucket;
    band.hidden = tip.hidden = at < 0;
    if (at < 0) return;
    const [first, last] = span(), parts = series.map((s) => ({ s, sum: s.values.slice(first, last + 1).reduce((a, b) => a + b) }));
    band.style.left = `${(100 * first) / starts.length}%`;
    band.style.width = `${(100 * (last - first + 1)) / starts.length}%`;
    tip.classList.toggle("left", at > starts.length / 2);
    fill(tip, el("strong", {}, inFull(starts[first]), last > first && ` – ${inFull(starts[last])}`),
      parts.filter(({ sum }) => sum > 0 || !stacked).map(({ s, sum }) => el("div", {}, key(s), el("span.figure", {}, write(sum)))));
  }
  const span = () => (from < 0 ? [at, at] : [Math.min(from, at), Math.max(from, at)]);
  const clamp = (/** @type {number} */ bucket) => Math.max(0, Math.min(starts.length - 1, bucket));
  /** @param {PointerEvent} event */
  const under = (event) => clamp(Math.floor(((event.clientX - plot.getBoundingClientRect().left) / plot.clientWidth) * starts.length));
  const choose = () => go(addressOf({ since: tally.edges[span()[0]], until: tally.edges[span()[1] + 1] }));
  const leave = () => point((from = -1));

  const plot = el("div.plot", {
    tabindex: "0", role: "group", "aria-label": `Chart of ${measure} over time. Arrow keys move, Shift extends, and Enter chooses the period.`,
    pointerdown(event) {
      if (event.button !== 0) return;
      plot.setPointerCapture(event.pointerId);
      point((from = under(event)));
    },
    pointermove: (event) => point(under(event)),
    pointerup: () => from >= 0 && choose(),
    pointerleave: leave, pointercancel: leave, blur: leave,
    keydown(/** @type {KeyboardEvent} */ event) {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step) {
        from = !event.shiftKey ? -1 : from < 0 ? at : from;
        point(at < 0 ? starts.length - 1 : clamp(at + step));
      } else if (event.key === "Enter" && at >= 0) choose();
    },
  }, band, tip);

  const frame = el("div.chart", { "aria-busy": "true" }, picture, plot);
  frame.style.height = `${height}px`;
  const observer = new ResizeObserver(async () => {
    const width = frame.clientWidth;
    if (width < 80) return;
    const values = series.length ? series.map((s) => s.values) : [starts.map(() => 0)];
    try {
      const shapes = await draw({ width, height, labels: starts.map(onAxis), series: values, dollars: measure === "cost" }, visit.signal);
      if (width !== frame.clientWidth) return;
      fill(picture, svg("svg", { width, height, "aria-hidden": "true" }, ...shapes.map(({ text, ...shape }) =>
        svg(text ? "text" : "path", { ...shape, class: !stacked && shape.class === "series-0" ? series[0]?.colour : shape.class }, text ?? ""))));
      // The bars lie evenly along the two lines of the grid, the second of which is half way down to zero.
      const [top, middle] = [...picture.querySelectorAll("path.grid")].map((line) => /** @type {SVGPathElement} */ (line).getBBox());
      Object.assign(plot.style, { left: `${top.x}px`, width: `${top.width}px`, top: `${top.y}px`, height: `${2 * (middle.y - top.y) + 1}px` });
    } catch (error) {
      fill(picture, failure(error));
    }
    frame.removeAttribute("aria-busy");
  });
  observer.observe(frame);
  visit.signal.addEventListener("abort", () => observer.disconnect());
  return el("div.padded", {}, frame, stacked && el("div.legend", {}, series.map(key)));
}
