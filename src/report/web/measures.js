/* What a frame's width and colour mean: time by state for a profile, change for a comparison. */
import { Kind, LOST, RUNNABLE, RUNNING, weightBetween } from "./data.js";
import { swatched } from "./dom.js";
import { formatChange, formatShare, formatTime } from "./figures.js";
import { SIZE, SUMS } from "./paths.js";

/** @import { Data, Paths } from "./data.js" */
/** @import { Palette } from "./dom.js" */

/**
 * @typedef {ArrayLike<number>} Sums
 * @typedef {[from: number, to: number]} Range
 *
 * @callback Weigh Gives sums by path, in whole numbers so that their totals are exact.
 * @param {Data} data
 * @param {Paths} paths
 * @param {string} mode
 * @param {Uint8Array} picked
 * @param {Range | null} range
 * @param {string} widths
 * @returns {Float64Array}
 *
 * @typedef {object} Column
 * @property {string} title
 * @property {(total: Sums, self: Sums) => number} value to sort by
 * @property {(total: Sums, self: Sums, whole: Sums) => string} text
 *
 * @typedef {object} Measure
 * @property {Weigh} weigh
 * @property {(sums: Sums, kind: number, palette: Palette) => [string, number][]} stripes
 *   a frame's colours from the left, each with its share of the width
 * @property {(sums: Sums, whole: Sums) => string} summarize
 * @property {(sums: Sums) => (Node | string)[]} detail
 * @property {(whole: Sums) => Node[]} legend
 * @property {Column[]} columns
 * @property {number} columnWidth
 */

/** @param {string} mode @param {number} state */
function inMode(mode, state) {
  return mode !== (state === RUNNING ? "off" : "on");
}

const SHADES = ["running", "runnable", "blocked", "lost"];
const FIRST_SHADE = 2;

/** The time in each shade that has any. @param {Sums} sums @returns {[string, number][]} */
function shadesOf(sums) {
  const times = [sums[FIRST_SHADE], sums[FIRST_SHADE + 1], sums[FIRST_SHADE + 2]];
  const lost = sums[SIZE] - times[0] - times[1] - times[2];
  times.push(lost > sums[SIZE] * 1e-9 ? lost : 0);
  return times.flatMap((time, shade) => (time ? [[SHADES[shade], time]] : []));
}

/** @type {Measure} */
export const timeMeasure = {
  weigh({ samples, stateOfItem, threadOfItem }, paths, mode, picked, range) {
    const sums = new Float64Array(paths.count * SUMS);
    const [from, to] = range ?? [0, Infinity];
    for (let span = 0; span < samples.item.length; span++) {
      const weight = Math.round(weightBetween(samples, span, from, to));
      const item = samples.item[span];
      if (!weight || !picked[threadOfItem[item]] || !inMode(mode, stateOfItem[item])) continue;
      const at = paths.ofItem[item] * SUMS;
      sums[at + SIZE] += weight;
      if (stateOfItem[item] !== LOST)
        sums[at + FIRST_SHADE + Math.min(stateOfItem[item], RUNNABLE + 1)] += weight;
    }
    return sums;
  },
  stripes(sums, kind, palette) {
    if (kind >= Kind.OF_WAKER) return [[palette("waker"), 1]];
    return shadesOf(sums).map(([shade, time]) => [
      palette(kind === Kind.KERNEL && shade !== "lost" ? `${shade}-kernel` : shade),
      time / sums[SIZE],
    ]);
  },
  summarize: (sums, whole) => `${formatTime(sums[SIZE])}, ${formatShare(sums[SIZE], whole[SIZE])}`,
  detail: (sums) =>
    shadesOf(sums).map(([shade, time]) => swatched(shade, `${shade} ${formatTime(time)}`)),
  legend: (whole) =>
    shadesOf(whole).map(([shade, time]) =>
      swatched(shade, `${shade} ${formatShare(time, whole[SIZE])}`),
    ),
  columnWidth: 62,
  columns: [
    {
      title: "Self",
      value: (_, self) => self[SIZE],
      text: (_, self, whole) => formatShare(self[SIZE], whole[SIZE]),
    },
    {
      title: "Total",
      value: (total) => total[SIZE],
      text: (total, _, whole) => formatShare(total[SIZE], whole[SIZE]),
    },
  ],
};

const [BEFORE, AFTER, VARIANCE] = [2, 3, 4];
/* As in diff/rank.c. */
const [LEAST_CHANGE, LEAST_DEVIATIONS] = [0.05, 3];

/** From -1 for gone to 1 for new, and 0 within noise. @param {Sums} sums */
function trend(sums) {
  const change = sums[AFTER] - sums[BEFORE];
  const relative = change / Math.max(sums[AFTER], sums[BEFORE], 1);
  const clear = Math.abs(change) > LEAST_DEVIATIONS * Math.sqrt(sums[VARIANCE]);
  return clear && Math.abs(relative) > LEAST_CHANGE ? relative : 0;
}

/** @param {Sums} sums */
function markedChange(sums) {
  const text = formatChange(sums[AFTER] - sums[BEFORE]);
  return trend(sums) || text === "0" ? text : `(${text})`;
}

/** @type {Measure} */
export const changeMeasure = {
  weigh({ changes, stateOfItem }, paths, mode, _picked, _range, widths) {
    const sums = new Float64Array(paths.count * SUMS);
    const late = widths === "both" ? 0.5 : Number(widths === "after");
    paths.ofItem.forEach((path, item) => {
      if (!inMode(mode, stateOfItem[item])) return;
      const before = changes[3 * item];
      const after = changes[3 * item + 1];
      /* Never 0, or a function that one side lacks would drop out of the table. */
      sums[path * SUMS + SIZE] += Math.round(before * (1 - late) + after * late) || 1;
      sums[path * SUMS + BEFORE] += before;
      sums[path * SUMS + AFTER] += after;
      sums[path * SUMS + VARIANCE] += changes[3 * item + 2] ** 2;
    });
    return sums;
  },
  stripes(sums, _, palette) {
    const relative = trend(sums);
    const strength = relative ? Math.round(30 + 70 * Math.abs(relative)) : 0;
    const colour = palette(relative > 0 ? "more" : "less");
    return [[`color-mix(in srgb, ${colour} ${strength}%, ${palette("same")})`, 1]];
  },
  summarize: (sums) =>
    `${formatTime(sums[BEFORE])} → ${formatTime(sums[AFTER])}, ${formatChange(sums[AFTER] - sums[BEFORE])}`,
  detail(sums) {
    const share = formatShare(Math.abs(sums[AFTER] - sums[BEFORE]), sums[BEFORE]);
    if (!trend(sums)) return [swatched("same", "within noise")];
    if (trend(sums) < 0) return [swatched("less", sums[AFTER] ? `${share} less` : "gone")];
    return [swatched("more", sums[BEFORE] ? `${share} more` : "new")];
  },
  legend: () => [
    swatched("more", "more time"),
    swatched("less", "less time"),
    swatched("same", "(within noise)"),
  ],
  columnWidth: 88,
  columns: [
    {
      title: "Self",
      value: (_, self) => Math.abs(self[AFTER] - self[BEFORE]),
      text: (_, self) => markedChange(self),
    },
    {
      title: "Total",
      value: (total) => Math.abs(total[AFTER] - total[BEFORE]),
      text: markedChange,
    },
  ],
};
