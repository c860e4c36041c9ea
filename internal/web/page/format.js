// Writes numbers and times as the reader's browser would.

const whole = new Intl.NumberFormat();
const short = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 });
const cents = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });

/** @param {number} n */
export const number = (n) => whole.format(n);

/** @param {number} n */
export const compact = (n) => short.format(n);

/** @param {number} n @param {string} thing */
export const count = (n, thing) => `${number(n)} ${thing}${n === 1 ? "" : "s"}`;

/** An amount that is known to be too low ends in a plus. Zero means unpriced. @param {number} amount */
export function dollars(amount, tooLow = false) {
  if (!amount) return "–";
  return (amount < 0.005 ? "<$0.01" : cents.format(amount)) + (tooLow ? "+" : "");
}

/** @param {Sum} sum */
export const cost = (sum) => dollars(sum.cost_usd, sum.short);

/** @param {Intl.DateTimeFormatOptions} options */
function timeFormat(options) {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (/** @type {string} */ time) => format.format(new Date(time));
}

export const clock = timeFormat({ hour: "2-digit", minute: "2-digit", second: "2-digit" });
export const minute = timeFormat({ hour: "2-digit", minute: "2-digit" });
export const day = timeFormat({ month: "short", day: "numeric" });
export const longDay = timeFormat({ weekday: "long", month: "long", day: "numeric", year: "numeric" });
export const month = timeFormat({ month: "short", year: "numeric" });
export const moment = timeFormat({ month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
export const exact = timeFormat({ dateStyle: "medium", timeStyle: "long" });

const relative = new Intl.RelativeTimeFormat(undefined, { numeric: "auto" });

/** @param {string} time */
export function ago(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const [unit, length] = /** @type {const} */ ([["day", 86_400], ["hour", 3600], ["minute", 60]]).find(([, length]) => Math.abs(seconds) >= length) ?? ["second", 1];
  return relative.format(Math.trunc(seconds / length), unit);
}

/** Turns a constant such as stored_only into a label. @param {string} text */
export const label = (text) => text.charAt(0).toUpperCase() + text.slice(1).replaceAll("_", " ");

/** @param {string} id */
export const shortID = (id) => (/^[\da-f]{8}-[\da-f-]{27}$/.test(id) ? id.slice(0, id[14] === "7" ? 23 : 8) : id);
