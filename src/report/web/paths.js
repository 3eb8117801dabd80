/* The stacks as the view's options arrange them, and what is added up along them. */
import { Kind, RUNNING } from "./data.js";

/** @import { Data, Paths } from "./data.js" */

/* Each path, frame and function has this many sums. The last three are the measure's own. */
export const SUMS = 5;
export const [SIZE, MATCHED] = [0, 1];

/**
 * @param {Data} data
 * @param {boolean} kernel
 * @param {boolean} wakers
 * @param {boolean} byThread
 * @returns {Paths}
 */
export function arrange(data, kernel, wakers, byThread) {
  const { stacks } = data;
  const wanted = data.kindOfBox.map((kind) =>
    Number((wakers || kind < Kind.OF_WAKER) && (kernel || kind % Kind.OF_WAKER !== Kind.KERNEL)),
  );
  if (!byThread && !wanted.includes(0)) return stacks;

  const count = byThread ? stacks.ofItem.length : stacks.count;
  const steps = new Uint32Array(stacks.steps.length + count);
  const first = new Uint32Array(count + 1);
  for (let path = 0, end = 0; path < count; first[++path] = end) {
    const stack = byThread ? stacks.ofItem[path] : path;
    steps[end++] = stacks.steps[stacks.first[stack]];
    if (byThread) steps[end++] = data.firstThreadBox + data.threadOfItem[path];
    for (let at = stacks.first[stack] + 1; at < stacks.first[stack + 1]; at++)
      if (wanted[stacks.steps[at]]) steps[end++] = stacks.steps[at];
  }
  const ofItem = byThread ? stacks.ofItem.map((_, item) => item) : stacks.ofItem;
  return { count, steps, first, ofItem };
}

/** For each box, whether it matches; null for no search. @param {Data} data @param {string} query */
export function search(data, query) {
  if (!query) return null;
  const flags = query === query.toLowerCase() ? "i" : "";
  /* Names are full of signs that patterns use, so the text as it stands matches too. */
  const literal = query.replace(/\W/g, "\\$&");
  let pattern = new RegExp(literal, flags);
  if (!data.boxes.some((box) => pattern.test(box.name)))
    try {
      pattern = new RegExp(query, flags);
    } catch {
      /* Half typed. */
    }
  return Uint8Array.from(data.boxes, (box) => Number(pattern.test(box.name)));
}

/** @param {Paths} paths @param {Uint8Array | null} matches */
export function matchingPaths({ count, steps, first }, matches) {
  const found = new Uint8Array(count);
  if (matches)
    for (let path = 0; path < count; path++)
      for (let at = first[path]; at < first[path + 1] && !found[path]; at++)
        found[path] = matches[steps[at]];
  return found;
}

/** @param {Float64Array} to @param {number} at @param {Float64Array} sums @param {number} path */
export function addSums(to, at, sums, path) {
  const from = path * SUMS;
  to[at] += sums[from];
  to[at + 1] += sums[from + 1];
  to[at + 2] += sums[from + 2];
  to[at + 3] += sums[from + 3];
  to[at + 4] += sums[from + 4];
}

/**
 * Sums by function. Recursion counts once, and a wait is the own time of the last function before
 * the kernel, since every wait ends in the scheduler.
 * @param {Data} data @param {Paths} paths @param {Float64Array} sums
 */
export function sumFunctions(data, { count, steps, first, ofItem }, sums) {
  const { functionOfBox, kindOfBox } = data;
  const total = new Float64Array(functionOfBox.length * SUMS);
  const self = new Float64Array(total.length);
  const lastPath = new Int32Array(functionOfBox.length).fill(-1);
  const waits = new Uint8Array(count);
  ofItem.forEach((path, item) => (waits[path] = Number(data.stateOfItem[item] !== RUNNING)));

  for (let path = 0; path < count; path++) {
    if (!sums[path * SUMS + SIZE]) continue;
    let leaf = -1;
    let userLeaf = -1;
    for (let at = first[path]; at < first[path + 1]; at++) {
      const id = functionOfBox[steps[at]];
      if (id < 0) continue;
      leaf = id;
      if (kindOfBox[id] !== Kind.KERNEL) userLeaf = id;
      if (lastPath[id] !== path) addSums(total, id * SUMS, sums, path);
      lastPath[id] = path;
    }
    if (waits[path] && userLeaf >= 0) leaf = userLeaf;
    if (leaf >= 0) addSums(self, leaf * SUMS, sums, path);
  }
  return { total, self };
}
