/* Call trees that grow only where they are looked at, so that a new one costs little. */
import { addSums, SIZE, SUMS } from "./paths.js";

/** @import { Data, Paths } from "./data.js" */

export const NO_BOX = -1;

export class Frame {
  sums = [0.0, 0.0, 0.0, 0.0, 0.0];
  /** @type {Frame[] | null} heaviest first, once the tree has been asked for them */
  children = null;
  depth = 0;
  /* The paths that pass here are a run of the tree's members. */
  offset = 0;
  count = 0;

  /** @param {number} box @param {Frame | null} parent */
  constructor(box, parent) {
    this.box = box;
    this.parent = parent;
    if (parent) this.depth = parent.depth + 1;
  }

  /** From the root to here. @returns {Frame[]} */
  lineage() {
    const frames = [/** @type {Frame} */ (this)];
    for (let frame = this.parent; frame; frame = frame.parent) frames.push(frame);
    return frames.reverse();
  }
}

export class Tree {
  /**
   * @param {Data} data
   * @param {Paths} paths
   * @param {Float64Array} sums by path
   * @param {1 | -1} direction 1 from callers to callees
   * @param {number} focus the function at the root, or NO_BOX for whole stacks
   */
  constructor(data, paths, sums, direction, focus) {
    const { count, steps, first } = paths;
    this.steps = steps;
    this.sums = sums;
    this.direction = direction;
    this.root = new Frame(focus, null);
    this.members = new Uint32Array(count);
    this.spare = new Uint32Array(count);
    /* By path: the step of the root's child, and how many steps there are from it. */
    this.origin = new Int32Array(count);
    this.length = new Int32Array(count);
    /** @type {(Frame | null)[]} */
    this.childOfBox = new Array(data.boxes.length).fill(null);

    for (let path = 0; path < count; path++) {
      if (!sums[path * SUMS + SIZE]) continue;
      const stop = direction > 0 ? first[path + 1] : first[path] - 1;
      let at = direction > 0 ? first[path] : first[path + 1] - 1;
      if (focus !== NO_BOX) {
        while (at !== stop && data.functionOfBox[steps[at]] !== focus) at += direction;
        if (at === stop) continue;
        at += direction;
      }
      this.origin[path] = at;
      this.length[path] = (stop - at) * direction;
      this.members[this.root.count++] = path;
      addSums(this.root.sums, 0, sums, path);
    }
  }

  /** @param {Frame} frame */
  childrenOf(frame) {
    return (frame.children ??= this.#divide(frame));
  }

  /** @param {Frame} frame */
  #divide(frame) {
    const { steps, sums, members, spare, origin, length, childOfBox } = this;
    const shift = frame.depth * this.direction;
    /** @type {Frame[]} */
    const children = [];
    let going = 0;

    for (let i = frame.offset; i < frame.offset + frame.count; i++) {
      const path = members[i];
      if (length[path] <= frame.depth) continue;
      const box = steps[origin[path] + shift];
      let child = childOfBox[box];
      if (!child) children.push((child = childOfBox[box] = new Frame(box, frame)));
      child.count++;
      addSums(child.sums, 0, sums, path);
      spare[going++] = path;
    }

    let end = frame.offset;
    for (const child of children) child.offset = end += child.count;
    while (going--) {
      const child = /** @type {Frame} */ (childOfBox[steps[origin[spare[going]] + shift]]);
      members[--child.offset] = spare[going];
    }
    for (const child of children) childOfBox[child.box] = null;
    return children.sort((a, b) => b.sums[SIZE] - a.sums[SIZE] || a.box - b.box);
  }

  /** The frame with the same lineage as one of another tree, or as much of it as there is.
   * @param {Frame} other */
  counterpart(other) {
    let frame = this.root;
    for (const { box } of other.lineage().slice(1)) {
      const child = this.childrenOf(frame).find((candidate) => candidate.box === box);
      if (!child) break;
      frame = child;
    }
    return frame;
  }
}
