// A brush that adds to the selected outline or, with Alt or Shift, cuts from it.

import { onScreen } from '../canvas/camera.js';
import { pathThrough } from '../canvas/geometry.js';
import { repaint } from '../canvas/stage.js';
import { select } from '../state/selection.js';
import { reshape } from '../state/shaping.js';
import { classOf, state, view } from '../state/store.js';
import { objectAt } from './hits.js';
import { paintSelection } from './previews.js';

/** @import { Point } from '../types.js' */
/** @import { Tool } from '../canvas/pointer.js' */
/** @typedef {{points: Point[], amount: number, cutting: boolean}} Stroke */

/** In screen pixels, so that zooming in makes the brush finer. */
let radius = 14;
/** @type {Point | null} */
let cursor = null;
/** @type {Set<Stroke>} The stroke under way, and those that the server has yet to answer. */
const strokes = new Set();

/** @param {number} factor */
export function resizeBrush(factor) {
  radius = Math.min(Math.max(radius * factor, 2), 150);
  repaint();
}

/**
 * @param {Point} point
 * @param {MouseEvent} event
 * @returns {Stroke}
 */
const strokeFrom = (point, { altKey, shiftKey }) => ({
  points: [point],
  amount: onScreen(radius),
  cutting: altKey || shiftKey,
});

/** @param {Stroke} stroke */
async function apply(stroke) {
  const touched = view.selected ?? stroke.points.map((point) => objectAt(point)).find(Boolean);
  if (touched) select(touched.id);
  strokes.add(stroke);
  // With nothing selected yet, an earlier stroke may be about to make the object.
  const ids = () => [touched ?? view.selected].flatMap((object) => object?.id ?? []);
  await reshape(stroke.cutting ? 'erase' : 'paint', ids, stroke);
  strokes.delete(stroke);
  repaint();
}

/** @type {Tool} */
export const brushTool = {
  hover(point) {
    cursor = point;
    return 'crosshair';
  },

  click: (point, event) => apply(strokeFrom(point, event)),

  grab(from, event) {
    const stroke = strokeFrom(from, event);
    return {
      move(to) {
        strokes.add(stroke);
        stroke.points.push(to);
        cursor = to;
      },
      drop: () => apply(stroke),
      cancel: () => strokes.delete(stroke),
    };
  },

  paint(pen) {
    paintSelection(pen);
    const [{ context }, { colour }] = [
      pen,
      classOf(view.selected?.classId ?? state.activeClass ?? ''),
    ];
    for (const { points, amount, cutting } of strokes) {
      const strokeStyle = cutting ? 'rgb(15 23 42 / 0.6)' : `${colour}80`;
      Object.assign(context, { strokeStyle, lineWidth: 2 * amount, lineCap: 'round' });
      context.stroke(pathThrough([points[0], ...points]));
      context.lineCap = 'butt';
    }
    if (cursor) pen.dot(cursor, radius, 'rgb(0 0 0 / 0.12)', '#fff');
  },
};
