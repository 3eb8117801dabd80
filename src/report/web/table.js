/* The function table: the first rows by one column, of those that the search matches. */
import { aside, make } from "./dom.js";
import { counted } from "./figures.js";
import { SIZE, SUMS } from "./paths.js";

/** @import { Data } from "./data.js" */
/** @import { Measure, Sums } from "./measures.js" */

const MOST_ROWS = 200;

/**
 * @typedef {object} Listing
 * @property {{ total: Float64Array, self: Float64Array }} functions sums by box
 * @property {Sums} whole
 * @property {Uint8Array | null} matches by box
 * @property {number} focus
 */

export class FunctionTable {
  /** @type {Listing | null} */
  #listing = null;
  /** @type {number | null} the column to sort by, if one was chosen */
  #chosen = null;

  /**
   * @param {HTMLElement} element
   * @param {Data} data
   * @param {Measure} measure
   * @param {(id: number) => void} onFocus
   */
  constructor(element, data, measure, onFocus) {
    this.data = data;
    this.measure = measure;
    this.onFocus = onFocus;
    this.body = make("tbody");
    this.caption = make("caption");
    this.headings = measure.columns.map(({ title }, column) => {
      const onclick = () => {
        this.#chosen = column;
        if (this.#listing) this.show(this.#listing);
      };
      return make(
        "th",
        { style: `width: ${measure.columnWidth}px` },
        make("button", { onclick, className: "sorter" }, title),
      );
    });
    const head = make("thead", {}, make("tr", {}, ...this.headings, make("th", {}, "Function")));
    element.append(make("table", {}, this.caption, head, this.body));
  }

  /** @param {Listing} listing */
  show(listing) {
    const { total, self } = listing.functions;
    const order = this.#chosen ?? Number(listing.matches !== null);
    const { value } = this.measure.columns[order];
    const matched = new Uint8Array(this.data.boxes.length).fill(Number(!listing.matches));
    listing.matches?.forEach((match, box) => (matched[this.data.functionOfBox[box]] |= match));

    const rows = [];
    for (let id = 0, at = 0; at < total.length; id++, at += SUMS) {
      if (!total[at + SIZE] || !matched[id]) continue;
      const row = { id, total: total.subarray(at, at + SUMS), self: self.subarray(at, at + SUMS) };
      rows.push({ ...row, value: value(row.total, row.self) });
    }
    rows.sort((a, b) => b.value - a.value || b.total[SIZE] - a.total[SIZE]);

    const hadKeys = this.body.contains(document.activeElement);
    const made = rows.slice(0, MOST_ROWS).map((row) => this.#makeRow(row, listing));
    const current = made.find((row) => row.ariaCurrent === "true") ?? made.at(0);
    this.#listing = listing;
    this.body.replaceChildren(...made);
    if (current) current.tabIndex = 0;
    if (hadKeys) current?.focus({ preventScroll: true });
    this.headings.forEach((th, column) => (th.ariaSort = column === order ? "descending" : null));
    this.caption.textContent =
      rows.length > MOST_ROWS
        ? `Search to see the rest of ${counted(rows.length, "function")}.`
        : "";
  }

  /** @param {{ id: number, total: Sums, self: Sums }} row @param {Listing} listing */
  #makeRow({ id, total, self }, { whole, focus }) {
    const { name, dso } = this.data.boxes[id];
    const { columns, summarize } = this.measure;
    const row = make(
      "tr",
      {
        tabIndex: -1,
        ariaCurrent: String(id === focus),
        title: `${name}\nself ${summarize(self, whole)}\ntotal ${summarize(total, whole)}`,
        onclick: () => this.onFocus(id),
      },
      ...columns.map(({ text }) => make("td", {}, text(total, self, whole))),
      make("td", {}, name, " ", aside(dso === "[kernel]" || name.startsWith(dso) ? "" : dso)),
    );
    row.onkeydown = (event) => {
      const next = { ArrowDown: row.nextSibling, ArrowUp: row.previousSibling }[event.key];
      if (next instanceof HTMLElement) next.focus();
      else if (event.key === "Enter") this.onFocus(id);
      else return;
      event.preventDefault();
    };
    return row;
  }
}
