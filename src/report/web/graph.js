/* A flame graph of one tree, with its zoom and its cursor. */
import { aside, clamp, fitted, hideTip, make, showTip, Surface } from "./dom.js";
import { counted } from "./figures.js";
import { MATCHED, SIZE } from "./paths.js";
import { NO_BOX } from "./tree.js";

/** @import { Data } from "./data.js" */
/** @import { Palette } from "./dom.js" */
/** @import { Measure, Sums } from "./measures.js" */
/** @import { Frame, Tree } from "./tree.js" */

const ROW = 18;
const NARROWEST = 0.75;
const NARROWEST_LABEL = 26;

/**
 * @typedef {object} Tile
 * @property {Frame} frame
 * @property {number} x
 * @property {number} width
 * @property {number} [rest] it stands for so many of the frame's children, too narrow to draw
 *
 * @typedef {object} Scene
 * @property {Tree} tree
 * @property {Sums} whole what shares are of
 * @property {Uint8Array | null} matches by box
 */

export class Graph {
  /** @type {Scene | null} */
  #scene = null;
  /** @type {Tile[][]} */
  #rows = [];
  #laidOutFor = 0;
  #mustReveal = false;
  /** @type {Frame | null} as it was asked for, so that it comes back when its time does */
  #wanted = null;
  /** @type {Frame | null} */
  zoom = null;
  /** @type {Frame | null} under the pointer, or where the keys have moved to */
  cursor = null;

  /**
   * @param {HTMLElement} element
   * @param {Data} data
   * @param {Measure} measure
   * @param {object} options
   * @param {boolean} options.upward
   * @param {() => void} options.onZoom
   * @param {(frame: Frame) => void} options.onFocus
   */
  constructor(element, data, measure, options) {
    this.element = element;
    this.data = data;
    this.measure = measure;
    this.options = options;
    this.surface = new Surface(element, () => this.draw());

    const { canvas } = this.surface;
    canvas.onpointermove = (event) => this.#hover(event);
    canvas.onpointerleave = () => this.#point(null);
    element.onblur = hideTip;
    canvas.onclick = (event) => {
      const tile = this.#tileAt(event);
      if (tile) this.zoomTo(tile.frame);
    };
    canvas.oncontextmenu = (event) => {
      const tile = this.#tileAt(event);
      if (!tile || tile.rest) return;
      event.preventDefault();
      options.onFocus(tile.frame);
    };
    element.onkeydown = (event) => {
      if (!event.altKey && this.#press(event.key)) event.preventDefault();
    };
  }

  /** @param {Scene} scene */
  show(scene) {
    const old = this.#scene?.tree;
    const { tree } = scene;
    if (old?.direction !== tree.direction || old.root.box !== tree.root.box) {
      this.#wanted = null;
      this.#mustReveal = true;
    }
    this.cursor = null;
    this.#laidOutFor = 0;
    this.#scene = scene;
    this.zoom = this.#wanted ? tree.counterpart(this.#wanted) : tree.root;
    this.draw();
  }

  /** @param {Frame | null} frame null for the root */
  zoomTo(frame) {
    this.#wanted = this.zoom = frame ?? this.#scene?.tree.root ?? null;
    this.#laidOutFor = 0;
    this.#mustReveal = true;
    this.#point(null);
    this.options.onZoom();
  }

  /** @param {Frame} frame */
  nameOf(frame) {
    return frame.box === NO_BOX ? "all" : this.data.boxes[frame.box].name;
  }

  /** @param {Tree} tree @param {Frame} zoom @param {number} width */
  #layOut(tree, zoom, width) {
    const scale = width / zoom.sums[SIZE];
    /** @type {Tile[][]} */
    const rows = zoom.lineage().map((frame) => [{ frame, x: 0, width }]);

    for (let depth = zoom.depth; rows[depth]?.length; depth++) {
      /** @type {Tile[]} */
      const below = [];
      for (const tile of rows[depth]) {
        if (tile.rest) continue;
        const rest = { frame: tile.frame, x: tile.x, width: 0, rest: 0 };
        for (const frame of tree.childrenOf(tile.frame)) {
          const size = frame.sums[SIZE] * scale;
          if (size >= NARROWEST) {
            below.push({ frame, x: rest.x, width: size });
            rest.x += size;
          } else {
            rest.width += size;
            rest.rest++;
          }
        }
        if (rest.width >= NARROWEST) below.push(rest);
      }
      if (below.length) rows.push(below);
    }
    this.#rows = rows;
    this.#laidOutFor = width;
    this.surface.setContentHeight(rows.length * ROW);
  }

  /** Of a row's top, in the whole scrolling area. @param {number} depth */
  #topOf(depth) {
    const height = Math.max(this.#rows.length * ROW, this.element.clientHeight);
    return this.options.upward ? height - (depth + 1) * ROW : depth * ROW;
  }

  draw() {
    const { element, zoom } = this;
    if (!this.#scene || !zoom || !element.clientWidth) return;
    if (this.#laidOutFor !== element.clientWidth)
      this.#layOut(this.#scene.tree, zoom, element.clientWidth);
    if (this.#mustReveal) {
      const shallow = this.#rows.length * ROW <= element.clientHeight;
      const top = this.#topOf(shallow ? 0 : Math.max(zoom.depth - 3, 0));
      element.scrollTop = this.options.upward ? top + ROW - element.clientHeight : top;
      this.#mustReveal = false;
    }

    const palette = this.surface.clear();
    const { context } = this.surface;
    const { scrollTop, clientHeight, clientWidth } = element;
    if (!zoom.sums[SIZE]) {
      context.fillStyle = palette("faint");
      context.textAlign = "center";
      context.fillText("Nothing in this mode, range and threads.", clientWidth / 2, 2 * ROW);
      return;
    }
    this.#rows.forEach((tiles, depth) => {
      const y = this.#topOf(depth) - scrollTop;
      if (y > -ROW && y < clientHeight) for (const tile of tiles) this.#drawTile(tile, y, palette);
    });
  }

  /** @param {Tile} tile @param {number} y @param {Palette} palette */
  #drawTile({ frame, x, width: full, rest }, y, palette) {
    const { context } = this.surface;
    const matches = this.#scene?.matches;
    const width = full > 3 ? full - 1 : full;
    const kind = this.data.kindOfBox[frame.box];
    const above = frame.depth < (this.zoom?.depth ?? 0);
    const faded = rest || (matches ? !matches[frame.box] : above);

    context.globalAlpha = faded ? 0.25 : 1;
    let left = x;
    /** @type {[string, number][]} */
    const stripes = rest
      ? [[palette("faint"), 1]]
      : this.measure.stripes(frame.sums, kind, palette);
    for (const [colour, share] of stripes) {
      context.fillStyle = colour;
      context.fillRect(left, y, width * share, ROW - 1);
      left += width * share;
    }
    context.globalAlpha = 1;
    context.fillStyle = palette(faded ? "faint" : "label");
    if (width > NARROWEST_LABEL) {
      const name = rest ? counted(rest, "narrow frame") : this.nameOf(frame);
      context.fillText(fitted(context, name, width - 6), x + 3, y + ROW / 2);
    }
    if (rest) return;
    /* An underline leads to matches that are out of sight or too narrow to draw. */
    if (matches && faded && frame.sums[MATCHED]) {
      context.fillStyle = palette("accent");
      const share = frame.sums[MATCHED] / frame.sums[SIZE];
      context.fillRect(x, y + ROW - 3, Math.max(width * share, 1), 2);
    }
    if (frame === this.cursor) {
      context.strokeStyle = palette("text");
      context.lineWidth = 2;
      context.strokeRect(x + 1, y + 1, Math.max(width - 2, 0), ROW - 3);
    }
  }

  /** @param {MouseEvent} event */
  #tileAt({ offsetX, offsetY }) {
    if (!this.#laidOutFor) this.draw();
    const y = offsetY + this.element.scrollTop;
    const depth = Math.floor((this.options.upward ? this.#topOf(-1) - y : y) / ROW);
    return this.#rows[depth]?.find(({ x, width }) => offsetX >= x && offsetX < x + width);
  }

  /** @param {Frame | null} frame */
  #point(frame) {
    if (!frame) hideTip();
    this.cursor = frame;
    this.surface.redraw();
  }

  /** @param {Frame} frame @param {number} x @param {number} y */
  #describe(frame, x, y) {
    if (!this.#scene) return;
    const dso = this.data.boxes[frame.box]?.dso;
    const lines = [
      make("span", {}, make("b", {}, this.nameOf(frame)), " ", aside(dso ?? "")),
      this.measure.summarize(frame.sums, this.#scene.whole),
      ...this.measure.detail(frame.sums),
    ];
    showTip(lines, x, y);
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    const tile = this.#tileAt(event);
    const frame = tile && !tile.rest ? tile.frame : null;
    this.surface.canvas.style.cursor = tile ? "pointer" : "";
    if (frame !== this.cursor || !frame) this.#point(frame);
    if (frame) this.#describe(frame, event.clientX, event.clientY);
    else if (tile?.rest)
      showTip([`${counted(tile.rest, "frame")} too narrow to draw`], event.clientX, event.clientY);
  }

  /** @param {string} key @returns {boolean} whether it is one of the graph's */
  #press(key) {
    const tree = this.#scene?.tree;
    const from = this.cursor ?? this.zoom;
    if (!tree || !from) return false;
    if (!this.#laidOutFor) this.draw();

    const [inward, outward] = this.options.upward ? ["Up", "Down"] : ["Down", "Up"];
    const row = (this.#rows[from.depth] ?? []).filter((tile) => !tile.rest);
    const index = row.findIndex((tile) => tile.frame === from);
    let to = from;
    if (key === "Enter") this.zoomTo(from);
    else if (key === "Backspace") this.zoomTo((to = this.zoom?.parent ?? tree.root));
    else if (key === `Arrow${inward}`)
      to = this.#rows[from.depth + 1]?.find((tile) => tile.frame.parent === from)?.frame ?? from;
    else if (key === `Arrow${outward}`) to = from.parent ?? from;
    else if (key === "ArrowLeft") to = row[index - 1]?.frame ?? from;
    else if (key === "ArrowRight") to = row[index + 1]?.frame ?? from;
    else return false;
    this.#moveTo(to);
    return true;
  }

  /** @param {Frame} frame */
  #moveTo(frame) {
    const { element } = this;
    this.cursor = frame;
    this.draw();

    const top = this.#topOf(frame.depth);
    const x = this.#rows[frame.depth]?.find((tile) => tile.frame === frame)?.x ?? 0;
    const corner = element.getBoundingClientRect();
    element.scrollTop = clamp(element.scrollTop, top + ROW - element.clientHeight, top);
    this.#describe(frame, corner.x + x, corner.y + top - element.scrollTop + ROW / 2);
  }
}
