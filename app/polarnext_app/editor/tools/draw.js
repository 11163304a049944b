// Drawing a polygon, a vertex a click.

import { inImage, onScreen } from '../canvas/camera.js';
import { distance } from '../canvas/geometry.js';
import { repaint } from '../canvas/stage.js';
import { addAnnotation } from '../state/edits.js';
import { classOf, state } from '../state/store.js';

/** @import { Point } from '../types.js' */
/** @import { Tool } from '../canvas/pointer.js' */

const CLOSING_REACH = 8;
const DOUBLE_CLICK = { reach: 2, milliseconds: 500 };

/** @type {Point[]} */
let draft = [];
/** @type {Point | null} */
let cursor = null;
let lastClickTime = 0;

export const isDrawing = () => draft.length > 0;

/** Keeps the draft as an annotation, if it has the three vertices that takes. */
export function closeDraft() {
  const vertices = draft;
  discardDraft();
  if (vertices.length >= 3) addAnnotation([[vertices.flat()]], 'drawn');
}

export function discardDraft() {
  draft = [];
  repaint();
}

export function takeBackVertex() {
  draft.pop();
  repaint();
}

/** @param {Point | null} point */
function wouldClose(point) {
  if (draft.length < 3 || !point) return false;
  // On a small object, the last vertices lie near the first without meaning to close.
  const extent = Math.max(...draft.map((vertex) => distance(vertex, draft[0])));
  return distance(point, draft[0]) < Math.min(onScreen(CLOSING_REACH), extent / 5);
}

/** @type {Tool} */
export const drawTool = {
  hover(point) {
    cursor = point && inImage(point);
    return wouldClose(cursor) ? 'pointer' : 'crosshair';
  },

  click(pointer, event) {
    const [point, last] = [inImage(pointer), draft.at(-1)];
    const quick = event.timeStamp - lastClickTime < DOUBLE_CLICK.milliseconds;
    const repeated = last && distance(point, last) < onScreen(quick ? DOUBLE_CLICK.reach : 0.5);
    lastClickTime = event.timeStamp;
    if (wouldClose(point) || (repeated && quick && draft.length >= 3)) closeDraft();
    else if (!repeated) draft.push(point);
  },

  grab: () => null,

  paint(pen) {
    if (!draft.length) return;
    const { colour } = classOf(state.activeClass ?? '');
    const vertices = cursor && !wouldClose(cursor) ? [...draft, cursor] : draft;
    pen.outline([[vertices.flat()]], colour, { fill: 0.15, width: 1.5 });
    for (const vertex of draft) pen.dot(vertex, 3.5, '#fff');
    pen.dot(draft[0], wouldClose(cursor) ? 8 : 5, colour);
  },
};
