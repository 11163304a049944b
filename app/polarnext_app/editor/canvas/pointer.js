// Turns pointer events into hovers, clicks and drags for the current tool, or into panning.

import { byId } from '../dom.js';
import { state } from '../state/store.js';
import { pan, toImage, zoom } from './camera.js';
import { distance } from './geometry.js';
import { moveCamera, repaint } from './stage.js';

/** @import { Point } from '../types.js' */
/** @import { Pen } from './pen.js' */

/**
 * @typedef {object} Drag
 * @property {(point: Point) => void} move
 * @property {() => void} drop
 * @property {() => void} cancel
 */

/**
 * Points are image pixels.
 * @typedef {object} Tool
 * @property {(point: Point | null) => string} hover Returns the cursor to show.
 * @property {(point: Point, event: MouseEvent) => void} click
 * @property {(point: Point) => void} [rightClick]
 * @property {(point: Point, event: MouseEvent) => Drag | null} grab Without a drag, the image pans.
 * @property {(pen: Pen) => void} paint
 */

// A hand that moves this little while pressing meant to click. Handles get a finer limit.
const CLICK_SLACK = 6;
const HANDLE_SLACK = 2;

/** @type {{at: Point, last: Point, drag: Drag | null, moved: boolean} | null} */
let press = null;

/** Returns whether there was a drag to cancel. */
export function cancelDrag() {
  const drag = press?.drag;
  drag?.cancel();
  press = null;
  repaint();
  return Boolean(drag);
}

/** @param {() => Tool} currentTool */
export function setUpPointer(currentTool) {
  const canvas = byId('active-layer');
  /** @type {(event: MouseEvent) => Point} */
  const placeOf = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const hover = (/** @type {MouseEvent} */ event) => {
    canvas.style.cursor = currentTool().hover(toImage(placeOf(event)));
    repaint();
  };

  canvas.onpointerdown = (event) => {
    if (!state.bitmap || press) return;
    canvas.setPointerCapture(event.pointerId);
    const at = placeOf(event);
    const drag = event.button === 0 ? currentTool().grab(toImage(at), event) : null;
    press = { at, last: at, drag, moved: false };
  };
  canvas.onpointermove = (event) => {
    if (!press) return hover(event);
    const at = placeOf(event);
    press.moved ||= distance(at, press.at) > (press.drag ? HANDLE_SLACK : CLICK_SLACK);
    if (!press.moved) return;
    if (press.drag) {
      press.drag.move(toImage(at));
      repaint();
    } else {
      const [x, y] = press.last;
      moveCamera(() => pan(at[0] - x, at[1] - y));
      canvas.style.cursor = 'grabbing';
    }
    press.last = at;
  };
  canvas.onpointerup = (event) => {
    const ended = press;
    press = null;
    if (ended?.moved) ended.drag?.drop();
    else if (ended && event.button === 0) currentTool().click(toImage(ended.at), event);
    else if (ended && event.button === 2) currentTool().rightClick?.(toImage(ended.at));
    hover(event);
  };
  canvas.onpointercancel = cancelDrag;
  canvas.onpointerleave = () => {
    currentTool().hover(null);
    repaint();
  };
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onwheel = (event) => {
    event.preventDefault();
    // Browsers report a touchpad pinch as small wheel steps with Ctrl held.
    const step = Math.min(Math.max(event.deltaY * (event.ctrlKey ? 5 : 1), -200), 200);
    moveCamera(() => zoom(Math.exp(-step * 0.002), placeOf(event)));
  };
}
