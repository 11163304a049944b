// The tools that lay a path, by clicks or freehand: draw, hole, part, split and redraw.

import { inImage, onScreen } from '../canvas/camera.js';
import { distance, gripNear, pathThrough } from '../canvas/geometry.js';
import { repaint } from '../canvas/stage.js';
import { notify } from '../panels/notices.js';
import { addAnnotation } from '../state/edits.js';
import { select } from '../state/selection.js';
import { reshape, tidy } from '../state/shaping.js';
import { classOf, state, view } from '../state/store.js';
import { objectAt, REACH, targetAt } from './hits.js';
import { paintSelection } from './previews.js';

/** @import { Point } from '../types.js' */
/** @import { Tool } from '../canvas/pointer.js' */

const CLOSING_REACH = 8;
const DOUBLE_CLICK = { reach: 2, milliseconds: 500 };
// Screen pixels between the vertices of a freehand stroke.
const FREEHAND_STEP = 10;

/** @type {Point[]} */
let draft = [];
/** @type {Point | null} */
let cursor = null;
let lastClickTime = 0;

export const isDrawing = () => draft.length > 0;
const isLine = () => state.tool === 'split' || state.tool === 'redraw';
/** A split may start outside the image, to get across an object at its edge. */
const placed = (/** @type {Point} */ point) => (state.tool === 'split' ? point : inImage(point));

/** Applies the draft, if it has enough vertices for its tool. */
export function closeDraft() {
  const [points, { tool }] = [draft, state];
  discardDraft();
  if (points.length < (isLine() ? 2 : 3)) return;
  if (tool === 'draw') return tidy(addAnnotation({ outline: [[points.flat()]] }));
  const target =
    view.selected ?? objectAt(middleOf(points)) ?? points.map((at) => objectAt(at)).find(Boolean);
  if (!target) return notify(['Select the object first, then use this tool on it.']);
  if (tool === 'hole' || tool === 'part' || tool === 'split' || tool === 'redraw') {
    reshape(tool, () => [target.id], { points });
  }
}

export function discardDraft() {
  draft = [];
  repaint();
}

export function takeBackVertex() {
  draft.pop();
  repaint();
}

/** @type {(points: Point[]) => Point} */
const middleOf = (points) =>
  points.reduce(([x, y], at) => [x + at[0] / points.length, y + at[1] / points.length], [0, 0]);

/** @param {Point | null} point */
function wouldClose(point) {
  if (!point || !draft.length || state.tool === 'split') return false;
  if (state.tool === 'redraw') {
    const onOutline = view.selected && gripNear(view.selected.outline, point, onScreen(REACH));
    return Boolean(onOutline) && distance(point, draft[0]) > onScreen(2 * REACH);
  }
  // On a small object, the last vertices lie near the first without meaning to close.
  const extent = Math.max(...draft.map((vertex) => distance(vertex, draft[0])));
  return (
    draft.length >= 3 && distance(point, draft[0]) < Math.min(onScreen(CLOSING_REACH), extent / 5)
  );
}

/**
 * A stretch starts on an outline, which selects its object. False if the point is on none.
 * @param {Point} point
 */
function canStartAt(point) {
  if (state.tool !== 'redraw' || draft.length) return true;
  const target = targetAt(point);
  if (target) select(target.id);
  return Boolean(target && gripNear(target.outline, point, onScreen(2 * REACH)));
}

/** @param {Point} point */
function closeAt(point) {
  if (isLine()) draft.push(point);
  closeDraft();
}

/** @type {Tool} */
export const pathTool = {
  hover(point) {
    cursor = point && placed(point);
    return wouldClose(cursor) ? 'pointer' : 'crosshair';
  },

  click(pointer, event) {
    const [point, last] = [placed(pointer), draft.at(-1)];
    if (!canStartAt(point)) return;
    const quick = event.timeStamp - lastClickTime < DOUBLE_CLICK.milliseconds;
    const repeated = last && distance(point, last) < onScreen(quick ? DOUBLE_CLICK.reach : 0.5);
    lastClickTime = event.timeStamp;
    if (repeated) return quick && draft.length >= (isLine() ? 2 : 3) && closeDraft();
    if (wouldClose(point)) closeAt(point);
    else draft.push(point);
  },

  grab(from, event) {
    // While drawing polygons, a plain drag pans, since they often reach past the screen.
    if (!(isLine() || event.shiftKey) || !canStartAt(placed(from))) return null;
    const before = [...draft];
    const stroke = [placed(from)];
    return {
      move(to) {
        cursor = placed(to);
        if (distance(cursor, stroke[stroke.length - 1]) > onScreen(FREEHAND_STEP))
          stroke.push(cursor);
        draft = [...before, ...stroke];
      },
      drop() {
        if (cursor && (wouldClose(cursor) || (state.tool === 'split' && !before.length)))
          closeAt(cursor);
      },
      cancel() {
        draft = before;
      },
    };
  },

  paint(pen) {
    paintSelection(pen);
    if (!draft.length) return;
    const colour = state.tool === 'draw' ? classOf(state.activeClass ?? '').colour : '#fff';
    const vertices = cursor && (isLine() || !wouldClose(cursor)) ? [...draft, cursor] : draft;
    if (isLine()) pen.line(pathThrough(vertices), colour, 2);
    else pen.outline([[vertices.flat()]], colour, { fill: 0.15, width: 1.5 });
    for (const vertex of draft) pen.dot(vertex, 3, '#fff');
    pen.dot(draft[0], wouldClose(cursor) && !isLine() ? 8 : 5, colour);
  },
};
