// Finding the object under the pointer.

import { onScreen } from '../canvas/camera.js';
import { boxArea, boxesMeet, contains, gripNear, shapeOf } from '../canvas/geometry.js';
import { isSelectable, view } from '../state/store.js';

/** @import { Point, Shown } from '../types.js' */

/** How near, on screen, the pointer must be to take hold of something. */
export const REACH = 7;

/**
 * The smallest object at the point, so that nested ones can be reached.
 * @param {Point} point
 * @returns {Shown | undefined}
 */
export function objectAt(point, reach = onScreen(REACH / 2)) {
  const spot = [...point, ...point];
  const near = view.objects
    .filter((object) => boxesMeet(shapeOf(object.outline).box, spot, reach) && isSelectable(object))
    .sort((a, b) => boxArea(a.outline) - boxArea(b.outline));
  return (
    near.find(({ outline }) => contains(outline, point)) ??
    near.find(({ outline }) => gripNear(outline, point, reach))
  );
}

/**
 * The selected object if the point is on it, or else whichever is there.
 * @param {Point} point
 */
export function targetAt(point) {
  const [{ selected }, reach] = [view, onScreen(REACH)];
  const onIt =
    selected && (contains(selected.outline, point) || gripNear(selected.outline, point, reach));
  return onIt ? selected : objectAt(point, reach);
}
