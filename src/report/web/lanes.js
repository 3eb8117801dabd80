/* What each thread did when. */
import { Kind, RUNNING, STATES, weightBetween } from "./data.js";

/** @import { Data } from "./data.js" */
/** @import { Range } from "./measures.js" */

const CALLERS_NAMED = 4;

export class Lanes {
  /** @param {Data} data */
  constructor(data) {
    const { states, samples, facts } = data;
    this.data = data;
    this.threads = facts.threads;
    /** @type {number[][]} by thread, the indexes of its spans of states */
    this.spans = this.threads.map(() => []);
    this.running = new Float64Array(this.threads.length);
    states.item.forEach((item, span) => {
      const thread = Math.floor(item / STATES.length);
      this.spans[thread].push(span);
      if (item % STATES.length === RUNNING) this.running[thread] += states.weight[span];
    });

    /** @param {number} thread */
    const rank = (thread) => Number(this.threads[thread].idle) - Number(this.threads[thread].stuck);
    this.order = [...this.threads.keys()].sort(
      (a, b) => rank(a) - rank(b) || this.running[b] - this.running[a],
    );

    let from = facts.timeline?.length ? 0 : Infinity;
    let to = facts.timeline?.length ?? 0;
    for (const { start, end } of [states, samples]) {
      from = start.reduce((least, time) => Math.min(least, time), from);
      to = end.reduce((most, time) => Math.max(most, time), to);
    }
    /** @type {Range} */
    this.extent = from < to ? [from, to] : [0, 1e9];
  }

  /** In order, the threads that have any state in a range. @param {Range} range */
  threadsIn([from, to]) {
    const { start, end } = this.data.states;
    return this.order.filter((thread) =>
      this.spans[thread].some((span) => start[span] < to && end[span] > from),
    );
  }

  /** @param {number} thread */
  nameOf(thread) {
    return this.data.boxes[this.data.firstThreadBox + thread].name;
  }

  /** @param {number} thread */
  ownerOf(thread) {
    const { process, pid, tid, count } = this.threads[thread];
    return tid || count === 1 ? `${process} (${pid})` : `${count} × ${process}`;
  }

  /**
   * Cuts a range into columns, and gives for each state how many of the threads were in it, on
   * average, in each column.
   * @param {number[]} threads @param {Range} range @param {number} columns
   */
  occupancy(threads, [from, to], columns) {
    const { item, start, end, weight } = this.data.states;
    const scale = columns / (to - from);
    /* At first each column holds its difference from the one before, so long spans cost little. */
    const byState = STATES.map(() => new Float64Array(columns + 2));

    for (const thread of threads)
      for (const span of this.spans[thread]) {
        if (end[span] <= from || start[span] >= to || start[span] === end[span]) continue;
        const levels = byState[item[span] % STATES.length];
        const density = weight[span] / (end[span] - start[span]);
        for (let side = 1; side >= -1; side -= 2) {
          const edge = side > 0 ? Math.max(start[span], from) : Math.min(end[span], to);
          const x = (edge - from) * scale;
          const column = Math.floor(x);
          levels[column] += side * density * (column + 1 - x);
          levels[column + 1] += side * density * (x - column);
        }
      }
    for (const levels of byState)
      for (let column = 1; column < columns; column++) levels[column] += levels[column - 1];
    return byState;
  }

  /** Where most of a thread's sampled time in a range went: "[state] inner < outer", or "".
   * @param {number} thread @param {Range} range */
  mainPlace(thread, [from, to]) {
    const { samples, threadOfItem, stacks, boxes } = this.data;
    /** @type {Map<number, number>} */
    const weights = new Map();
    let best = -1;
    for (let span = 0; span < samples.item.length; span++) {
      const item = samples.item[span];
      const weight = threadOfItem[item] === thread && weightBetween(samples, span, from, to);
      if (!weight) continue;
      weights.set(item, (weights.get(item) ?? 0) + weight);
      if ((weights.get(item) ?? 0) > (weights.get(best) ?? 0)) best = item;
    }
    if (best < 0) return "";

    const path = stacks.ofItem[best];
    const stack = [...stacks.steps.subarray(stacks.first[path], stacks.first[path + 1])]
      .reverse()
      .map((box) => boxes[box]);
    const state = stack.find(({ kind }) => kind === Kind.STATE)?.name ?? "[running]";
    const callers = stack.filter(({ kind }) => kind >= Kind.USER && kind < Kind.KERNEL);
    const names = callers.slice(0, CALLERS_NAMED).map(({ name }) => name);
    return `Sampled most: ${state} ${names.join(" < ")}`;
  }
}
