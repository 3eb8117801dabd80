/*
 * Reads what web_page.c writes. An item is a stack in one state, on one thread. The numbers are:
 * the boxes, the items' stacks, each item's thread and state, and then either the spans of samples
 * and of thread states, or for a comparison each item's times and noise.
 */
import { byId } from "./dom.js";

/* enum box_kind in flame.h. */
export const Kind = {
  PROCESS: 0,
  THREAD: 1,
  MARK: 2,
  STATE: 3,
  USER: 4,
  INLINED: 5,
  JIT: 6,
  KERNEL: 7,
  OF_WAKER: 8,
};

/* enum thread_state in stream.h. */
export const STATES = ["running", "runnable", "sleeping", "uninterruptible", "stopped", "lost"];
export const [RUNNING, RUNNABLE, LOST] = [0, 1, 5];

/**
 * @typedef {object} Thread
 * @property {string} name
 * @property {string} process
 * @property {number} pid
 * @property {number} tid 0 for a crowd of brief threads
 * @property {number} count of the threads that ended under this name
 * @property {boolean} idle
 * @property {boolean} stuck
 *
 * @typedef {object} TimelineFacts
 * @property {boolean} exact whether states come from switch events, not from samples
 * @property {number} length of the run, or 0 if filters may have narrowed it
 * @property {number} stateResolution 0 unless spans were merged
 * @property {number} sampleResolution
 *
 * @typedef {object} Facts
 * @property {string} title
 * @property {string} summary
 * @property {Record<string, string>} metadata
 * @property {string[]} warnings
 * @property {string[]} texts
 * @property {Thread[]} threads
 * @property {boolean} [splitByThread]
 * @property {boolean} [apart] running and waiting are not to be added up at first
 * @property {TimelineFacts} [timeline] a comparison has none
 *
 * @typedef {object} Box
 * @property {string} name
 * @property {string} dso
 * @property {number} kind
 *
 * @typedef {object} Paths Path n is the boxes from steps[first[n]] up to steps[first[n + 1]].
 * @property {number} count
 * @property {Uint32Array} steps
 * @property {Uint32Array} first
 * @property {Uint32Array} ofItem
 *
 * @typedef {object} Spans Each one's weight is spread evenly from its start to its end.
 * @property {Uint32Array} item for a state: the thread times the number of states, plus the state
 * @property {Float64Array} start
 * @property {Float64Array} end
 * @property {Float64Array} weight
 *
 * @typedef {Awaited<ReturnType<typeof load>>} Data
 */

async function unpackNumbers() {
  const text = atob(byId("numbers").textContent);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body?.pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  let at = 0;

  return () => {
    let value = 0;
    let scale = 1;
    for (; bytes[at] >= 128; scale *= 128) value += (bytes[at++] - 128) * scale;
    return value + bytes[at++] * scale;
  };
}

/** Equal stacks are neighbours, and become one path. @param {() => number} next @returns {Paths} */
function readPaths(next) {
  const steps = new Uint32Array(next());
  const ofItem = new Uint32Array(next());
  const first = new Uint32Array(ofItem.length + 1);
  let count = 0;

  for (let i = 0; i < ofItem.length; i++) {
    const item = next();
    const shared = next();
    const more = next();
    if (more) {
      const start = first[count];
      if (count) steps.copyWithin(start, first[count - 1], first[count - 1] + shared);
      first[++count] = start + shared + more;
      for (let at = start + shared; at < first[count]; at++) steps[at] = next();
    }
    ofItem[item] = count - 1;
  }
  return { count, steps, first, ofItem };
}

/** @param {() => number} next @param {number} count @returns {Spans} */
function readSpans(next, count) {
  const item = new Uint32Array(count);
  const [start, end, weight] = [0, 0, 0].map(() => new Float64Array(count));

  for (let i = 0, time = 0; i < count; i++) {
    item[i] = next();
    const zigzag = next();
    start[i] = time += zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2;
    end[i] = time + next();
    weight[i] = next() || end[i] - time;
  }
  return { item, start, end, weight };
}

/** For each box, one that stands for its function whether inlined or not, or -1. @param {Box[]} boxes */
function findFunctions(boxes) {
  const ofBox = new Int32Array(boxes.length).fill(-1);
  /** @type {Map<string, number>} */
  const known = new Map();

  for (const kind of [Kind.MARK, Kind.USER, Kind.JIT, Kind.KERNEL, Kind.INLINED])
    boxes.forEach((box, id) => {
      if (box.kind !== kind) return;
      const key = `${kind === Kind.INLINED ? box.name.slice(0, -4) : box.name};${box.dso}`;
      ofBox[id] = known.get(key) ?? id;
      known.set(key, ofBox[id]);
    });
  return ofBox;
}

/** The weight of a span that falls in a range, which includes its start and not its end.
 * @param {Spans} spans @param {number} index @param {number} from @param {number} to */
export function weightBetween(spans, index, from, to) {
  const start = spans.start[index];
  const end = spans.end[index];
  if (end < from || start >= to) return 0;
  if (start >= from && end <= to) return spans.weight[index];
  return (spans.weight[index] * (Math.min(end, to) - Math.max(start, from))) / (end - start);
}

export async function load() {
  /** @type {Facts} */
  const facts = JSON.parse(byId("facts").textContent);
  const next = await unpackNumbers();
  /** @type {Box[]} */
  const boxes = Array.from({ length: next() }, () => ({
    name: facts.texts[next()],
    dso: facts.texts[next()],
    kind: next(),
  }));
  const firstThreadBox = boxes.length;
  for (const { name, tid } of facts.threads)
    boxes.push({ name: `${name}/${tid || "brief"}`, dso: "", kind: Kind.THREAD });

  const stacks = readPaths(next);
  const items = stacks.ofItem.length;
  const threadOfItem = new Uint32Array(items);
  const stateOfItem = new Uint8Array(items);
  for (let item = 0; item < items; item++) {
    threadOfItem[item] = next();
    stateOfItem[item] = next();
  }
  return {
    facts,
    boxes,
    firstThreadBox,
    kindOfBox: Uint8Array.from(boxes, (box) => box.kind),
    functionOfBox: findFunctions(boxes),
    stacks,
    threadOfItem,
    stateOfItem,
    samples: readSpans(next, facts.timeline ? next() : 0),
    states: readSpans(next, facts.timeline ? next() : 0),
    /* Three for each item: before, after, and the standard deviation of their difference. */
    changes: Float64Array.from({ length: facts.timeline ? 0 : 3 * items }, next),
  };
}
