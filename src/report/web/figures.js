/* Numbers as people read them. Times are nanoseconds. */

const UNITS = ["ns", "µs", "ms", "s"];

/** @param {number} time */
export function formatTime(time) {
  let value = Math.abs(time);
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < UNITS.length; unit++) value /= 1000;
  const decimals = unit && value < 99.95 ? (value < 9.995 ? 2 : 1) : 0;
  return value ? `${value.toFixed(decimals)} ${UNITS[unit]}` : "0";
}

/** @param {number} change */
export function formatChange(change) {
  return Math.abs(change) < 1 ? "0" : (change < 0 ? "−" : "+") + formatTime(change);
}

/** @param {number} part @param {number} whole */
export function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (!percent) return "0%";
  return percent < 0.05 ? "<0.1%" : `${percent.toFixed(percent < 99.95 ? 1 : 0)}%`;
}

/** A moment of the run, with enough digits to tell it from one a `step` away.
 * @param {number} time @param {number} step */
export function formatMoment(time, step) {
  const decimals = Math.ceil(-Math.log10(Math.max(step, 1) / 1e9) - 1e-9);
  return `${(time / 1e9).toFixed(Math.max(decimals, 0))} s`;
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
