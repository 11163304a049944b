// A scrolling list that builds only the rows in sight, so that its length costs nothing.

import { element } from '../dom.js';

const SPARE_ROWS = 3;

export class LongList {
  /** @type {Map<number, HTMLElement>} */
  #rows = new Map();
  #content = element('div', { className: 'rows' });
  #count = 0;

  /**
   * @param {HTMLElement} scroller
   * @param {number} rowHeight
   * @param {(index: number) => HTMLElement | null} build Equal markup must mean equal behaviour,
   *   because an unchanged row is kept, with its focus and any click under way.
   */
  constructor(scroller, rowHeight, build) {
    this.scroller = scroller;
    this.rowHeight = rowHeight;
    this.build = build;
    scroller.append(this.#content);
    scroller.addEventListener('scroll', () => this.paint());
    new ResizeObserver(() => this.paint()).observe(scroller);
  }

  get first() {
    return Math.max(Math.floor(this.scroller.scrollTop / this.rowHeight) - SPARE_ROWS, 0);
  }

  paint(count = this.#count) {
    this.#count = count;
    this.#content.style.height = `${count * this.rowHeight}px`;
    const inSight = Math.ceil(this.scroller.clientHeight / this.rowHeight) + 2 * SPARE_ROWS;
    const [old, { first }] = [this.#rows, this];
    this.#rows = new Map();
    /** @type {HTMLElement | undefined} */
    let previous;
    for (let index = first; index < Math.min(first + inSight, count); index += 1) {
      const [row, kept] = [this.build(index), old.get(index)];
      if (!row) continue;
      Object.assign(row.style, {
        top: `${index * this.rowHeight}px`,
        height: `${this.rowHeight}px`,
      });
      if (kept?.isEqualNode(row)) old.delete(index);
      else if (previous) previous.after(row);
      else this.#content.prepend(row);
      previous = row.isConnected ? row : kept;
      this.#rows.set(index, previous ?? row);
    }
    for (const row of old.values()) row.remove();
  }

  /** @param {number} index */
  reveal(index) {
    const [{ scroller, rowHeight }, top] = [this, index * this.rowHeight];
    if (index < 0) return;
    const lowest = top + 2 * rowHeight - scroller.clientHeight;
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), top);
  }
}
