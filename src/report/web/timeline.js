/* A lane of states for each thread, on which a range of time and threads are chosen. */
import { RUNNABLE, RUNNING, STATES } from "./data.js";
import { aside, byId, clamp, enable, fitted, hideTip, make } from "./dom.js";
import { showTip, Surface, swatched } from "./dom.js";
import { formatMoment, formatShare, formatTime } from "./figures.js";

/** @import { TimelineFacts } from "./data.js" */
/** @import { Palette } from "./dom.js" */
/** @import { Lanes } from "./lanes.js" */
/** @import { Range } from "./measures.js" */

const NAMES_WIDTH = 170;
const AXIS_HEIGHT = 18;
const LOAD_HEIGHT = 26;
const HEAD_HEIGHT = AXIS_HEIGHT + LOAD_HEIGHT + 3;
const LANE = 15;
const FIRST_LANES = 8.5;
const LEAST_DRAG = 3;
const KEY_STEPS = 20;
const STATE_COLOURS = STATES.map((state) => (state === "sleeping" ? "blocked" : state));

/** @param {TimelineFacts} facts */
function describeResolution({ exact, stateResolution, sampleResolution }) {
  const source = exact ? "States from every context switch" : "Running time estimated from samples";
  const states = stateResolution ? `, merged within ${formatTime(stateResolution)}` : "";
  const stacks = sampleResolution ? `; stacks placed to ${formatTime(sampleResolution)}` : "";
  return source + states + stacks;
}

export class Timeline {
  /** @type {Uint8Array} */
  #picked = new Uint8Array();
  /** @type {Range | null} */
  #range = null;
  /** @type {number | null} where a drag began */
  #anchor = null;
  #keyLane = -1;

  /**
   * @param {Lanes} lanes
   * @param {TimelineFacts} facts
   * @param {(choice: { range?: Range | null, picked?: Uint8Array }) => void} onChoose
   */
  constructor(lanes, facts, onChoose) {
    this.lanes = lanes;
    this.onChoose = onChoose;
    /** @type {Range} */
    this.seen = lanes.extent;
    this.order = lanes.order;
    /* Merged spans say nothing about the time inside one slot. */
    this.shortest = Math.max(8 * facts.stateResolution, 1000);
    this.element = byId("lanes");
    this.element.style.height = `${HEAD_HEIGHT + LANE * Math.min(lanes.order.length, FIRST_LANES)}px`;
    this.surface = new Surface(this.element, () => this.#draw());
    this.surface.setContentHeight(HEAD_HEIGHT + LANE * lanes.order.length);

    const { canvas } = this.surface;
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onlostpointercapture = () => (this.#anchor = null);
    canvas.onpointerleave = this.element.onblur = hideTip;
    canvas.ondblclick = () => this.#look(lanes.extent);
    this.element.onkeydown = (event) => {
      if (!event.altKey && this.#key(event)) event.preventDefault();
    };
    byId("magnify").onclick = () => this.#look(this.#range ?? this.seen);
    byId("whole").onclick = () => {
      this.#look(lanes.extent);
      onChoose({ range: null });
    };
    byId("resolution").textContent = describeResolution(facts);
  }

  /** @param {Uint8Array} picked @param {Range | null} range */
  show(picked, range) {
    const repicked = picked !== this.#picked;
    this.#picked = picked;
    this.#range = range;
    if (repicked) this.#draw();
    else this.#showRange();
  }

  get #columns() {
    return Math.max(this.element.clientWidth - NAMES_WIDTH, 1);
  }

  get #columnTime() {
    return (this.seen[1] - this.seen[0]) / this.#columns;
  }

  /** @param {number} x */
  #timeAt(x) {
    return this.seen[0] + clamp(x - NAMES_WIDTH, 0, this.#columns) * this.#columnTime;
  }

  /** @param {Range} range */
  #look([from, to]) {
    const margin = Math.max(this.shortest - (to - from), 0) / 2;
    const [first, last] = this.lanes.extent;
    this.seen = [Math.max(from - margin, first), Math.min(to + margin, last)];
    this.order = this.lanes.threadsIn(this.seen);
    this.#keyLane = -1;
    this.surface.setContentHeight(HEAD_HEIGHT + LANE * this.order.length);
    this.surface.redraw();
  }

  #showRange() {
    const range = this.#range;
    const selection = byId("selection");
    const whole = this.seen.every((time, side) => time === this.lanes.extent[side]);
    Object.assign(byId("shade").style, { left: `${NAMES_WIDTH}px`, width: `${this.#columns}px` });
    enable("magnify", range !== null);
    enable("whole", range !== null || !whole);
    selection.hidden = !range;
    if (!range) {
      byId("range").replaceChildren(aside("Drag to select a time range"));
      return;
    }
    const [from, to] = range.map((time) => formatMoment(time, this.#columnTime));
    selection.style.left = `${(range[0] - this.seen[0]) / this.#columnTime}px`;
    selection.style.width = `${(range[1] - range[0]) / this.#columnTime}px`;
    byId("range").textContent = `${from} to ${to} (${formatTime(range[1] - range[0])})`;
  }

  /**
   * Piles the states up from the bottom, in whole pixels so that equal columns are drawn as one.
   * @param {Float64Array[]} byState @param {number} full the level that fills the height
   * @param {number} top @param {number} height @param {Palette} palette
   */
  #drawLevels(byState, full, top, height, palette) {
    const { context } = this.surface;
    const columns = this.#columns;
    const piled = new Float64Array(columns + 1);
    const piles = byState.map((levels) => {
      for (let column = 0; column < columns; column++) piled[column] += levels[column];
      /* Rounded up, so that a moment of running is never lost from sight. */
      return Uint8Array.from(piled, (level) =>
        Math.ceil(Math.min(level / full, 1) * height - 1e-3),
      );
    });
    for (let state = piles.length; state--;) {
      const pile = piles[state];
      context.fillStyle = palette(STATE_COLOURS[state]);
      for (let column = 0, start = 0; column < columns; column++) {
        if (pile[column + 1] === pile[column]) continue;
        if (pile[column])
          context.fillRect(NAMES_WIDTH + start, top + height, column + 1 - start, -pile[column]);
        start = column + 1;
      }
    }
  }

  /** @param {Palette} palette */
  #drawHead(palette) {
    const { context } = this.surface;
    const [from, to] = this.seen;
    const rough = 110 * this.#columnTime;
    const decade = 10 ** Math.floor(Math.log10(rough));
    const step = decade * ([1, 2, 5].find((factor) => factor * decade >= rough) ?? 10);
    const picked = this.order.filter((thread) => this.#picked[thread]);
    const load = this.lanes.occupancy(picked, this.seen, this.#columns).slice(0, RUNNABLE + 1);
    const levels = load[RUNNING].map((level, column) => level + load[RUNNABLE][column]);
    const peak = Math.max(1, Math.round(Math.max(...levels.subarray(0, this.#columns))));

    context.clearRect(0, 0, this.element.clientWidth, HEAD_HEIGHT);
    context.fillStyle = palette("panel");
    context.fillRect(NAMES_WIDTH, AXIS_HEIGHT, this.#columns, LOAD_HEIGHT);
    this.#drawLevels(load, peak, AXIS_HEIGHT, LOAD_HEIGHT, palette);
    context.fillStyle = palette("faint");
    context.fillText(`CPUs wanted, 0 to ${peak}`, 0, AXIS_HEIGHT + LOAD_HEIGHT / 2);
    for (let tick = Math.ceil(from / step); tick <= to / step && step >= 1; tick++) {
      const x = NAMES_WIDTH + Math.round((tick * step - from) / this.#columnTime);
      const text = formatMoment(tick * step, step);
      context.fillRect(x, 4, 1, AXIS_HEIGHT - 4);
      if (x + 4 + context.measureText(text).width < this.element.clientWidth)
        context.fillText(text, x + 4, AXIS_HEIGHT / 2);
    }
  }

  #draw() {
    const palette = this.surface.clear();
    const { context } = this.surface;
    const { scrollTop, clientHeight } = this.element;
    const { order } = this;

    for (let lane = Math.floor(scrollTop / LANE); lane < order.length; lane++) {
      const thread = order[lane];
      const top = HEAD_HEIGHT + lane * LANE - Math.round(scrollTop);
      if (top > clientHeight) break;
      const byState = this.lanes.occupancy([thread], this.seen, this.#columns);
      context.fillStyle = palette(lane === this.#keyLane ? "pressed" : "page");
      context.fillRect(0, top, NAMES_WIDTH, LANE);
      this.#drawLevels(byState, 1, top + 1, LANE - 2, palette);
      context.fillStyle = palette("page");
      context.globalAlpha = this.#picked[thread] ? 0 : 0.7;
      context.fillRect(NAMES_WIDTH, top, this.#columns, LANE);
      context.globalAlpha = 1;
      context.fillStyle = palette(this.#picked[thread] ? "text" : "faint");
      context.fillText(fitted(context, this.lanes.nameOf(thread), NAMES_WIDTH - 8), 0, top + 8);
    }
    this.#drawHead(palette);
    this.#showRange();
  }

  /** @param {number} y @returns {number | undefined} */
  #threadAt(y) {
    if (y < HEAD_HEIGHT) return undefined;
    return this.order[Math.floor((y - HEAD_HEIGHT + this.element.scrollTop) / LANE)];
  }

  /** Picking the only picked thread again picks them all. @param {number} thread @param {boolean} add */
  #pick(thread, add) {
    const old = this.#picked;
    const alone = old.every((picked, other) => picked === Number(other === thread));
    const picked = add
      ? old.with(thread, 1 - old[thread])
      : old.map((_, other) => Number(alone || other === thread));
    this.onChoose({ picked });
  }

  /** @param {PointerEvent} event */
  #press(event) {
    const thread = this.#threadAt(event.offsetY);
    if (event.button) return;
    if (event.offsetX >= NAMES_WIDTH) {
      this.#anchor = event.offsetX;
      this.surface.canvas.setPointerCapture(event.pointerId);
      this.onChoose({ range: null });
    } else if (thread !== undefined) {
      this.#pick(thread, event.ctrlKey || event.metaKey || event.shiftKey);
    }
  }

  /** @param {number} thread @param {Range} range @param {number} x @param {number} y */
  #describe(thread, range, x, y) {
    const owner = this.lanes.ownerOf(thread);
    const [from, to] = range.map((time) => formatMoment(time, this.#columnTime));
    const states = this.lanes
      .occupancy([thread], range, 1)
      .flatMap(([share], state) =>
        share > 1e-9
          ? swatched(STATE_COLOURS[state], `${STATES[state]} ${formatShare(share, 1)}`)
          : [],
      );
    const name = make("b", {}, this.lanes.nameOf(thread));
    const heading = make("span", {}, name, " ", aside(`${owner}, ${from} to ${to}`));
    showTip([heading, ...states, this.lanes.mainPlace(thread, range)], x, y);
  }

  /** @param {PointerEvent} event */
  #move({ offsetX: x, offsetY, clientX, clientY }) {
    const thread = this.#threadAt(offsetY);
    const anchor = this.#anchor;
    this.surface.canvas.style.cursor = x < NAMES_WIDTH ? "pointer" : "crosshair";
    if (anchor !== null || thread === undefined) hideTip();
    else if (x < NAMES_WIDTH) this.#describe(thread, this.#range ?? this.seen, clientX, clientY);
    else
      this.#describe(
        thread,
        [this.#timeAt(x), this.#timeAt(x) + this.#columnTime],
        clientX,
        clientY,
      );

    if (anchor === null || Math.abs(x - anchor) < LEAST_DRAG) return;
    const [from, to] = [Math.min(x, anchor), Math.max(x, anchor)].map((at) => this.#timeAt(at));
    if (from < to) this.onChoose({ range: [from, to] });
  }

  /** @param {number} direction @param {boolean} resize */
  #nudge(direction, resize) {
    const [first, last] = this.seen;
    const step = (last - first) / KEY_STEPS;
    if (!this.#range) return this.onChoose({ range: [first, first + step] });

    const [from, to] = this.#range;
    const shift = clamp(direction * step, first - from, last - to);
    const end = clamp(to + direction * step, from + step, last);
    this.onChoose({ range: resize ? [from, end] : [from + shift, to + shift] });
  }

  /** @param {number} direction */
  #changeLane(direction) {
    if (!this.order.length) return;
    const { element } = this;
    const lane = (this.#keyLane = clamp(this.#keyLane + direction, 0, this.order.length - 1));
    const bottom = HEAD_HEIGHT + (lane + 1) * LANE;
    const corner = element.getBoundingClientRect();
    element.scrollTop = clamp(element.scrollTop, bottom - element.clientHeight, lane * LANE);
    this.surface.redraw();
    const y = corner.y + bottom - element.scrollTop - LANE;
    this.#describe(this.order[lane], this.#range ?? this.seen, corner.x + NAMES_WIDTH, y);
  }

  /** @param {KeyboardEvent} event @returns {boolean} whether it is one of the timeline's */
  #key({ key, shiftKey }) {
    if (key === "ArrowLeft" || key === "ArrowRight")
      this.#nudge(key === "ArrowLeft" ? -1 : 1, shiftKey);
    else if (key === "ArrowUp" || key === "ArrowDown") this.#changeLane(key === "ArrowUp" ? -1 : 1);
    else if ((key === "Enter" || key === " ") && this.#keyLane >= 0)
      this.#pick(this.order[this.#keyLane], key === " ");
    else return false;
    return true;
  }
}
