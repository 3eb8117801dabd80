/* The list in which threads are chosen. */
import { aside, byId, enable, make } from "./dom.js";
import { counted, formatTime } from "./figures.js";

/** @import { Lanes } from "./lanes.js" */

const MOST_LISTED = 500;

export class Picker {
  #filter = /** @type {HTMLInputElement} */ (byId("thread-filter"));
  #picked = new Uint8Array();

  /** @param {Lanes} lanes @param {(picked: Uint8Array) => void} onPick */
  constructor(lanes, onPick) {
    const { threads } = lanes;
    /** @param {(thread: number) => boolean} wanted */
    const pick = (wanted) => {
      onPick((this.#picked = this.#picked.map((_, thread) => Number(wanted(thread)))));
      this.#list();
    };
    this.lanes = lanes;
    this.onPick = onPick;
    this.#filter.oninput = () => this.#list();
    byId("pick-listed").onclick = () => pick((thread) => this.#passes(thread));
    byId("pick-busy").onclick = () => pick((thread) => !threads[thread].idle);
    byId("pick-all").onclick = () => pick(() => true);
    byId("picker").ontoggle = ({ newState }) => {
      if (newState !== "open") return;
      this.#list();
      this.#filter.focus();
    };
    enable(
      "pick-busy",
      threads.some(({ idle }) => idle),
    );
    this.#filter.addEventListener("keydown", ({ key }) => {
      if (key === "Enter") byId("pick-listed").click();
    });
  }

  /** @param {Uint8Array} picked */
  show(picked) {
    const left = this.lanes.threads.filter((_, thread) => !picked[thread]);
    const [all, unpicked] = [this.lanes.threads, left].map((threads) =>
      threads.reduce((sum, { count }) => sum + count, 0),
    );
    const some = `${all - unpicked} of ${counted(all, "thread")}`;
    const why = left.every(({ idle }) => idle) ? ", the rest idle" : "";
    this.#picked = Uint8Array.from(picked);
    byId("threads").textContent = `${left.length ? some + why : counted(all, "thread")} ▾`;
    byId("threads").ariaPressed = String(left.length > 0);
  }

  /** @param {number} thread */
  #passes(thread) {
    const { name, process, pid, tid } = this.lanes.threads[thread];
    const text = this.#filter.value.trim().toLowerCase();
    return [pid, tid].includes(Number(text)) || `${process};${name}`.toLowerCase().includes(text);
  }

  /** @param {number} thread */
  #makeRow(thread) {
    const { idle } = this.lanes.threads[thread];
    const box = make("input", { type: "checkbox", checked: this.#picked[thread] > 0 });
    const ran = idle ? "idle" : `ran ${formatTime(this.lanes.running[thread])}`;
    box.onchange = () => {
      this.#picked = this.#picked.with(thread, Number(box.checked));
      this.onPick(this.#picked);
    };
    const detail = aside(`${this.lanes.ownerOf(thread)}, ${ran}`);
    return make("label", {}, box, this.lanes.nameOf(thread), detail);
  }

  #list() {
    const listed = this.lanes.order.filter((thread) => this.#passes(thread));
    const more = listed.length - MOST_LISTED;
    byId("thread-list").replaceChildren(
      ...listed.slice(0, MOST_LISTED).map((thread) => this.#makeRow(thread)),
      aside(more > 0 ? `and ${more} more: type to narrow the list` : ""),
    );
  }
}
