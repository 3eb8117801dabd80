/*
 * Call trees that grow only where they are looked at. A frame's paths are one run of the tree's
 * members, so new weights need only new running totals, however deep the stacks are.
 */
import { SIZE, SUMS } from "./paths.js";

/** @import { Data, Paths } from "./data.js" */

export const NO_BOX = -1;

export class Frame {
  sums = new Array(SUMS).fill(0);
  depth = 0;
  offset = 0;
  count = 0;
  /** @type {Frame[] | null} null until they are asked for */
  children = null;
  /** @type {Frame[]} the children that have any weight, heaviest first */
  ranked = [];
  /** Which weighing `ranked` is from. */
  weighing = 0;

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
  #weighing = 0;
  /** @type {Float64Array} by path */
  #sums = new Float64Array();

  /**
   * @param {Data} data
   * @param {Paths} paths
   * @param {1 | -1} direction 1 from callers to callees
   * @param {number} focus the function at the root, or NO_BOX for whole stacks
   */
  constructor(data, paths, direction, focus) {
    const { count, steps, first } = paths;
    this.steps = steps;
    this.direction = direction;
    this.root = new Frame(focus, null);
    this.members = new Uint32Array(count);
    /* The sums of the members before each one. */
    this.totals = new Float64Array((count + 1) * SUMS);
    /* By path: the step of the root's child, and how many steps there are from it. */
    this.origin = new Int32Array(count);
    this.length = new Int32Array(count);
    /* For dividing a frame: its members as they were, each one's group, and each box's group. */
    this.spare = new Uint32Array(count);
    this.groupOfMember = new Uint32Array(count);
    this.groupOfBox = new Uint32Array(data.boxes.length);

    for (let path = 0; path < count; path++) {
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
    }
  }

  /** @param {Float64Array} sums by path */
  weigh(sums) {
    this.#sums = sums;
    this.#weighing++;
    this.#accumulate(0, this.root.count);
    this.#readSums(this.root);
    return this;
  }

  /** @param {number} from @param {number} to */
  #accumulate(from, to) {
    const { totals, members } = this;
    const sums = this.#sums;
    for (let member = from, at = from * SUMS; member < to; member++)
      for (let sum = members[member] * SUMS, end = at + SUMS; at < end; at++)
        totals[at + SUMS] = totals[at] + sums[sum++];
  }

  /** @param {Frame} frame */
  #readSums({ sums, offset, count }) {
    for (let i = 0; i < SUMS; i++)
      sums[i] = this.totals[(offset + count) * SUMS + i] - this.totals[offset * SUMS + i];
  }

  /** Those that have any weight, heaviest first. @param {Frame} frame */
  childrenOf(frame) {
    if (frame.weighing === this.#weighing) return frame.ranked;
    frame.weighing = this.#weighing;
    frame.children ??= this.#divide(frame);
    for (const child of frame.children) this.#readSums(child);
    frame.ranked = frame.children.filter((child) => child.sums[SIZE] > 0);
    return frame.ranked.sort((a, b) => b.sums[SIZE] - a.sums[SIZE]);
  }

  /** Groups the frame's members by their next step. Group 0 ends in the frame. @param {Frame} frame */
  #divide(frame) {
    const { steps, origin, length, groupOfMember, groupOfBox, members } = this;
    const { depth, offset, count } = frame;
    const shift = depth * this.direction;
    const groups = [new Frame(NO_BOX, frame)];
    let inOrder = true;

    for (let member = offset, last = 0; member < offset + count; member++) {
      const path = members[member];
      let group = 0;
      if (length[path] > depth) {
        const box = steps[origin[path] + shift];
        group = groupOfBox[box] ||= groups.push(new Frame(box, frame)) - 1;
      }
      groups[group].count++;
      inOrder &&= group >= last;
      groupOfMember[member] = last = group;
    }

    let next = offset;
    for (const group of groups) {
      group.offset = next;
      next += group.count;
    }
    if (!inOrder) this.#regroup(frame, groups);
    groups.shift();
    for (const { box } of groups) groupOfBox[box] = 0;
    return groups;
  }

  /** @param {Frame} frame @param {Frame[]} groups */
  #regroup({ offset, count }, groups) {
    const { members, spare, groupOfMember } = this;
    const places = groups.map((group) => group.offset);
    spare.set(members.subarray(offset, offset + count), offset);
    for (let member = offset; member < offset + count; member++)
      members[places[groupOfMember[member]]++] = spare[member];
    /* The run's last total stays as it is. */
    this.#accumulate(offset, offset + count - 1);
  }

  /** The frame with the same lineage as one of any tree, or as much of it as there is.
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
