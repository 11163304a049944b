// Reshaping any outline by the tips of its rays. Only a drag changes it, and only near that ray.

import { inImage, onScreen } from '../canvas/camera.js';
import { distance, gripNear, mapVertices, raysTo, rayTips, spliced } from '../canvas/geometry.js';
import { select } from '../state/selection.js';
import { classOf, state, view } from '../state/store.js';
import { objectAt, REACH } from './hits.js';
import { outlineOf, paintSelection, previewDrag } from './previews.js';
import { startOf } from './starting-points.js';

/** @import { Outline, Point, Shown } from '../types.js' */
/** @import { Tool } from '../canvas/pointer.js' */

// How many rays on each side the pull takes to fade out.
const SPREAD = 3;

/** @type {Point | null} */
let pointer = null;

/** @param {Shown} object */
function tipsOf(object) {
  const [x, y] = startOf(object);
  return rayTips({ x, y, rays: raysTo(outlineOf(object), [x, y], state.rayCount) });
}

/** @param {Point | null} point */
function rayAt(point) {
  const gaps =
    point && view.selected ? tipsOf(view.selected).map((tip) => distance(tip, point)) : [];
  const least = Math.min(...gaps);
  return least <= onScreen(1.5 * REACH) ? gaps.indexOf(least) : -1;
}

/**
 * @param {Shown} object
 * @param {number} ray
 */
function dragTip(object, ray) {
  const [start, tips, step] = [startOf(object), tipsOf(object), (2 * Math.PI) / state.rayCount];
  /** @type {(point: Point) => number} From 1 on the dragged ray to 0 at SPREAD rays from it. */
  const pull = ([x, y]) => {
    const turn = Math.atan2(y - start[1], x - start[0]) - ray * step;
    const rays = Math.abs(Math.atan2(Math.sin(turn), Math.cos(turn))) / step;
    return rays < SPREAD ? Math.cos((rays / SPREAD) * (Math.PI / 2)) ** 2 : 0;
  };
  // The nearby tips become vertices, so that a long straight edge can bend.
  /** @type {Outline} */
  let base = object.outline;
  for (let offset = -SPREAD; offset <= SPREAD; offset += 1) {
    const tip = tips[(ray + offset + tips.length) % tips.length];
    const grip = gripNear(base, tip, 0.05);
    if (grip && !grip.isVertex) base = spliced(base, grip.place, 0, inImage(tip));
  }
  const length = Math.max(distance(tips[ray], start), 1);
  return previewDrag('move ray', [object], (_, [x, y]) => {
    const wanted = (x - start[0]) * Math.cos(ray * step) + (y - start[1]) * Math.sin(ray * step);
    const change = Math.max(wanted, 1) - length;
    return mapVertices(base, (vertex) => {
      const stretch = (pull(vertex) * change) / Math.max(distance(vertex, start), length);
      const [across, down] = [vertex[0] - start[0], vertex[1] - start[1]];
      return stretch ? inImage([vertex[0] + stretch * across, vertex[1] + stretch * down]) : vertex;
    });
  });
}

/** @type {Tool} */
export const rayTipTool = {
  hover(point) {
    pointer = point;
    return rayAt(point) >= 0 ? 'move' : point && objectAt(point) ? 'pointer' : 'default';
  },

  click(point) {
    if (rayAt(point) < 0) select(objectAt(point)?.id ?? '');
  },

  grab: (point) =>
    view.selected && rayAt(point) >= 0 ? dragTip(view.selected, rayAt(point)) : null,

  paint(pen) {
    paintSelection(pen);
    if (!view.selected) return;
    const [start, { colour }, hovered] = [
      startOf(view.selected),
      classOf(view.selected.classId),
      rayAt(pointer),
    ];
    pen.rays(start, outlineOf(view.selected), '#fff');
    for (const [ray, tip] of tipsOf(view.selected).entries())
      pen.dot(tip, ray === hovered ? 7 : 4, colour);
    pen.start(start, colour, false);
  },
};
