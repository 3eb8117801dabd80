/* What every part of the page needs from the browser. Names are only ever set as text. */

/** @typedef {(name: string) => string} Palette The colours of style.css, by name. */

export const FONT = "12px system-ui, sans-serif";

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no ${id}; was the file cut short?`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {object} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} text */
export function aside(text) {
  return make("span", { className: "aside" }, text);
}

/** @param {string} colour its name in style.css @param {string} text */
export function swatched(colour, text) {
  const swatch = make("span", { className: "swatch" });
  swatch.style.background = `var(--${colour})`;
  return make("span", {}, swatch, text);
}

/** @param {string} id @param {boolean} enabled */
export function enable(id, enabled) {
  byId(id).toggleAttribute("disabled", !enabled);
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/** @param {(Node | string)[]} lines @param {number} x @param {number} y in the window */
export function showTip(lines, x, y) {
  const tip = byId("tip");
  tip.replaceChildren(...lines.map((line) => make("div", {}, line)));
  tip.hidden = false;
  const left = Math.min(x + 12, innerWidth - tip.offsetWidth - 4);
  const top = y + 18 + tip.offsetHeight < innerHeight ? y + 18 : y - 18 - tip.offsetHeight;
  tip.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
}

export function hideTip() {
  byId("tip").hidden = true;
}

/** Makes many requests in one frame a single call. @param {() => void} work */
export function oncePerFrame(work) {
  let pending = false;
  return () => {
    if (pending) return;
    pending = true;
    requestAnimationFrame(() => {
      pending = false;
      work();
    });
  };
}

/** @param {CanvasRenderingContext2D} context @param {string} name @param {number} room */
export function fitted(context, name, room) {
  let text = name;
  const fits = () => context.measureText(text).width <= room;
  if (fits()) return text;
  /* Template arguments and scopes say least. */
  for (const dull of [/(?<=\w)<.+>(?=::|_\[|$)/, /^(\w+(::|\.(?=\w+\.)|\/(?=\D)))+/]) {
    text = text.slice(0, 2000).replace(dull, (match) => (match[0] === "<" ? "<…>" : "…"));
    if (fits()) return text;
  }
  const whole = text;
  let length = Math.floor((whole.length * room) / context.measureText(whole).width);
  do text = whole.slice(0, --length) + "…";
  while (length > 1 && !fits());
  return length > 1 ? text : "";
}

/** A scrolling area of any height, drawn on a canvas that is only as large as what is seen. */
export class Surface {
  canvas = make("canvas");
  #content = make("div", {}, this.canvas);
  context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));

  /** @param {HTMLElement} element @param {() => void} draw */
  constructor(element, draw) {
    this.element = element;
    this.redraw = oncePerFrame(draw);
    element.append(this.#content);
    element.addEventListener("scroll", this.redraw);
    new ResizeObserver(this.redraw).observe(element);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", this.redraw);
  }

  /** @param {number} height */
  setContentHeight(height) {
    this.#content.style.height = `max(100%, ${height}px)`;
  }

  /** @returns {Palette} */
  clear() {
    const { clientWidth, clientHeight } = this.element;
    const { canvas, context } = this;
    const width = Math.round(clientWidth * devicePixelRatio);
    const height = Math.round(clientHeight * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    Object.assign(canvas.style, { width: `${clientWidth}px`, height: `${clientHeight}px` });
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = FONT;
    context.textBaseline = "middle";

    const style = getComputedStyle(this.element);
    /** @type {Record<string, string>} */
    const known = {};
    return (name) => (known[name] ??= style.getPropertyValue(`--${name}`));
  }
}
