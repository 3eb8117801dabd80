/* Holds the view, and brings each part of the page up to date with it. */
import { Kind, load, RUNNING } from "./data.js";
import { aside, byId, enable, hideTip, make, oncePerFrame, showTip } from "./dom.js";
import { counted, formatShare, formatTime } from "./figures.js";
import { Graph } from "./graph.js";
import { Lanes } from "./lanes.js";
import { changeMeasure, timeMeasure } from "./measures.js";
import { addSums, arrange, MATCHED, matchingPaths, search } from "./paths.js";
import { SIZE, sumFunctions, SUMS } from "./paths.js";
import { Picker } from "./picker.js";
import { FunctionTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { NO_BOX, Tree } from "./tree.js";

/** @import { Data, Facts } from "./data.js" */
/** @import { Range } from "./measures.js" */
/** @import { Frame } from "./tree.js" */

/**
 * @typedef {object} View
 * @property {string} mode "on", "off" or "mixed"
 * @property {Uint8Array} picked by thread
 * @property {Range | null} range
 * @property {string} widths in a comparison: "before", "after" or "both"
 * @property {boolean} inverted
 * @property {boolean} kernel
 * @property {boolean} byThread
 * @property {boolean} wakers
 * @property {boolean} tabled
 * @property {string} query
 * @property {number} focus the function whose callers and callees are shown, or NO_BOX
 */

const TOGGLES = /** @type {const} */ ([
  ["inverted", "inverted"],
  ["kernel", "kernel"],
  ["by-thread", "byThread"],
  ["wakers", "wakers"],
  ["tabled", "tabled"],
]);
const CHOICES = /** @type {const} */ ([
  ["modes", "mode"],
  ["widths", "widths"],
]);
/* The table waits for a pause, so that dragging and typing stay smooth. */
const TABLE_DELAY = 120;

/** Works again only when an argument has changed.
 * @template {unknown[]} Arguments @template Result
 * @param {(...given: Arguments) => Result} work
 * @returns {(...given: Arguments) => Result} */
function remembering(work) {
  /** @type {{ given: Arguments, result: Result } | undefined} */
  let last;
  return (...given) => {
    if (!last || last.given.some((value, i) => value !== given[i]))
      last = { given, result: work(...given) };
    return last.result;
  };
}

/** @param {ConstructorParameters<typeof Tree>} given */
function growTree(...given) {
  return new Tree(...given);
}

/** Idle threads are left out at first if they would drown the rest. @param {Data} data */
function firstPick({ facts: { threads }, samples, threadOfItem }) {
  const busy = Uint8Array.from(threads, ({ idle }) => Number(!idle));
  const weights = [0, 0];
  samples.item.forEach((item, span) => (weights[busy[threadOfItem[item]]] += samples.weight[span]));
  const drowning = weights[1] && weights[0] > weights[1] && busy.filter((is) => !is).length > 2;
  return drowning ? busy : busy.fill(1);
}

/** @param {Facts} facts */
function showFacts({ title, summary, warnings, metadata }) {
  document.title = `${title} · bprof`;
  byId("title").textContent = title;
  byId("summary").textContent = summary;
  byId("warnings").textContent = warnings.join("\n");
  for (const [key, value] of Object.entries(metadata))
    byId("about").append(make("dt", {}, key), make("dd", {}, value));
}

class Page {
  #tableTimer = 0;
  #refresh = oncePerFrame(() => this.render());
  #searchBox = /** @type {HTMLInputElement} */ (byId("search"));

  #arrange = remembering(arrange);
  #search = remembering(search);
  #matchingPaths = remembering(matchingPaths);
  #sumFunctions = remembering(sumFunctions);
  #treeDown = remembering(growTree);
  #treeUp = remembering(growTree);

  /** @param {Data} data */
  constructor(data) {
    const { facts, stateOfItem } = data;
    const running = stateOfItem.includes(RUNNING);
    const waiting = stateOfItem.some((state) => state !== RUNNING);
    this.data = data;
    this.measure = facts.timeline ? timeMeasure : changeMeasure;
    this.weigh = remembering(this.measure.weigh);
    /** @type {View} */
    this.view = {
      mode: !waiting || (running && facts.apart) ? "on" : running ? "mixed" : "off",
      picked: firstPick(data),
      range: null,
      widths: "both",
      inverted: false,
      kernel: true,
      byThread: facts.splitByThread ?? false,
      wakers: true,
      tabled: innerWidth > 900,
      query: "",
      focus: NO_BOX,
    };

    const handlers = { onZoom: () => this.#showPlace(), onFocus: this.#focusOn.bind(this) };
    this.callers = new Graph(byId("callers"), data, this.measure, { ...handlers, upward: true });
    this.graph = new Graph(byId("graph"), data, this.measure, { ...handlers, upward: false });
    this.table = new FunctionTable(byId("functions"), data, this.measure, (focus) =>
      this.change({ focus: focus === this.view.focus ? NO_BOX : focus }),
    );
    if (facts.timeline && facts.threads.length) {
      const lanes = new Lanes(data);
      this.picker = new Picker(lanes, (picked) => this.change({ picked }));
      this.timeline = new Timeline(lanes, facts.timeline, (choice) => this.change(choice));
    }

    for (const id of ["timeline", "threads", "by-thread"]) byId(id).hidden = !this.timeline;
    byId("widths").hidden = this.measure !== changeMeasure;
    byId("wakers").hidden = !data.kindOfBox.some((kind) => kind >= Kind.OF_WAKER);
    for (const button of byId("modes").querySelectorAll("button"))
      button.disabled = !(running && waiting) && button.value !== this.view.mode;
    this.#listen();
  }

  #listen() {
    for (const [id, member] of TOGGLES)
      byId(id).onclick = () => this.change({ [member]: !this.view[member] });
    for (const [id, member] of CHOICES)
      for (const button of byId(id).querySelectorAll("button"))
        button.onclick = () => this.change({ [member]: button.value });
    for (const button of document.querySelectorAll("button"))
      if (button.dataset.key) button.title = `Key: ${button.dataset.key}`;
    this.#searchBox.oninput = () => this.change({ query: this.#searchBox.value });
    byId("neighbours").onclick = () => this.#focusOn(this.#subject());
    byId("copy").onclick = () => this.#copyStack();
    byId("copy").onpointerleave = hideTip;
    byId("back").onclick = () => this.#goBack();
    document.onkeydown = (event) => {
      if (this.#press(event)) event.preventDefault();
    };
  }

  /** @param {KeyboardEvent} event @returns {boolean} whether it is one of the page's */
  #press({ key, target, ctrlKey, metaKey, altKey }) {
    const modified = ctrlKey || metaKey || altKey;
    if (key === "/" ? !(target instanceof HTMLInputElement) : key === "f" && modified) {
      this.#searchBox.focus();
      this.#searchBox.select();
      return true;
    }
    if (modified || document.querySelector(":popover-open")) return false;
    if (target === this.#searchBox) {
      if (key === "Enter" || (key === "Escape" && !this.view.query)) this.graph.element.focus();
      return false;
    }
    if (key === "Escape") this.#goBack();
    else if (key === "c") this.#focusOn(this.#subject());
    else if (key === "y") this.#copyStack();
    else {
      const button = [...document.querySelectorAll("button")].find((b) => b.dataset.key === key);
      if (!button?.checkVisibility()) return false;
      button.click();
    }
    return true;
  }

  /** @param {Partial<View>} changes */
  change(changes) {
    Object.assign(this.view, changes);
    clearTimeout(this.#tableTimer);
    document.body.ariaBusy = "true";
    this.#refresh();
  }

  /** The frame that commands apply to. */
  #subject() {
    const { callers, graph } = this;
    const inCallers = this.view.focus !== NO_BOX && callers.cursor;
    return inCallers || graph.cursor || graph.zoom;
  }

  /** @param {Frame | null} frame */
  #functionOf(frame) {
    return this.data.functionOfBox[frame?.box ?? NO_BOX] ?? NO_BOX;
  }

  /** @param {Frame | null} frame */
  #focusOn(frame) {
    hideTip();
    if (this.#functionOf(frame) !== NO_BOX) this.change({ focus: this.#functionOf(frame) });
  }

  async #copyStack() {
    const names = this.#subject()
      ?.lineage()
      .filter(({ box }) => box !== NO_BOX)
      .map((frame) => this.graph.nameOf(frame));
    if (!names?.length) return;
    await navigator.clipboard.writeText(names.join("\n"));
    const { x, y } = byId("copy").getBoundingClientRect();
    showTip([`Copied ${counted(names.length, "frame")}`], x, y + 10);
  }

  #isZoomed() {
    return Boolean(
      this.graph.zoom?.parent || (this.view.focus !== NO_BOX && this.callers.zoom?.parent),
    );
  }

  #goBack() {
    if (this.#isZoomed()) {
      this.callers.zoomTo(null);
      this.graph.zoomTo(null);
    } else if (this.view.focus !== NO_BOX) this.change({ focus: NO_BOX });
    else if (this.view.query) this.change({ query: (this.#searchBox.value = "") });
    else this.change({ range: null });
  }

  #showPlace() {
    const { zoom } = this.graph;
    if (!zoom) return;
    const focused = this.view.focus !== NO_BOX;
    const hint = focused
      ? "callers above, callees below"
      : "click to zoom, right-click for callers and callees";
    byId("place").replaceChildren(
      make("b", {}, this.graph.nameOf(zoom).slice(0, 100)),
      ` ${this.measure.summarize(zoom.sums, this.whole ?? [])} `,
      aside(zoom.parent ? "" : `· ${hint}`),
    );
    enable("neighbours", ![NO_BOX, this.view.focus].includes(this.#functionOf(zoom)));
    enable("copy", zoom.box !== NO_BOX);
    enable("back", focused || this.#isZoomed());
  }

  /** @param {Float64Array} whole */
  #showControls(whole) {
    const { view } = this;
    for (const [id, member] of TOGGLES) byId(id).ariaPressed = String(view[member]);
    for (const [id, member] of CHOICES)
      for (const button of byId(id).querySelectorAll("button"))
        button.ariaPressed = String(button.value === view[member]);
    enable("inverted", view.focus === NO_BOX);
    byId("callers").hidden = view.focus === NO_BOX;
    byId("functions").hidden = !view.tabled;
    byId("legend").replaceChildren(...this.measure.legend(whole).map((key) => make("li", {}, key)));
    byId("matched").textContent = !view.query
      ? ""
      : whole[MATCHED]
        ? `Matched ${formatShare(whole[MATCHED], whole[SIZE])}, ${formatTime(whole[MATCHED])}`
        : "No match";
  }

  render() {
    const { data, view } = this;
    const focused = view.focus !== NO_BOX;
    const inverted = view.inverted && !focused;
    const paths = this.#arrange(data, view.kernel, view.wakers && !inverted, view.byThread);
    const matches = this.#search(data, view.query);
    const matching = this.#matchingPaths(paths, matches);
    const sums = this.weigh(data, paths, view.mode, view.picked, view.range, view.widths);
    const whole = (this.whole = new Float64Array(SUMS));
    for (let path = 0; path < paths.count; path++) {
      sums[path * SUMS + MATCHED] = matching[path] * sums[path * SUMS + SIZE];
      addSums(whole, 0, sums, path);
    }

    this.#showControls(whole);
    this.picker?.show(view.picked);
    this.timeline?.show(view.picked, view.range);
    const up = () => this.#treeUp(data, paths, -1, view.focus).weigh(sums);
    const down = () => this.#treeDown(data, paths, 1, view.focus).weigh(sums);
    if (focused) this.callers.show({ tree: up(), whole, matches });
    this.graph.show({ tree: inverted ? up() : down(), whole, matches });
    this.#showPlace();

    this.#tableTimer = setTimeout(() => {
      if (view.tabled)
        this.table.show({
          functions: this.#sumFunctions(data, paths, sums),
          whole,
          matches,
          focus: view.focus,
        });
      document.body.ariaBusy = "false";
    }, TABLE_DELAY);
  }
}

try {
  const data = await load();
  showFacts(data.facts);
  new Page(data).render();
  byId("graph").focus({ focusVisible: false });
} catch (error) {
  byId("warnings").textContent = `This profile cannot be shown: ${error}`;
  throw error;
}
