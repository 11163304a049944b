// Dragging out a box.

import { inImage, onScreen } from '../canvas/camera.js';
import { boxOf, boxOutline } from '../canvas/geometry.js';

/** @import { Point } from '../types.js' */
/** @import { Drag } from '../canvas/pointer.js' */
/** @import { Pen } from '../canvas/pen.js' */

// On screen. A hand that slips this far while clicking did not mean a box.
const LEAST_SIDE = 6;

/** @type {number[] | null} */
let dragged = null;

export const isDraggingBox = () => dragged !== null;

/**
 * @param {Point} from
 * @param {(box: number[]) => void} use Gets left, top, right and bottom, inside the image.
 * @param {() => void} [slipped] Runs in its place when the box is too small to be meant.
 * @returns {Drag}
 */
export function dragBox(from, use, slipped) {
  const cancel = () => {
    dragged = null;
  };
  return {
    move(to) {
      dragged = boxOf([[[[...inImage(from), ...inImage(to)]]]]);
    },
    drop() {
      const box = dragged ?? [0, 0, 0, 0];
      cancel();
      const sides = [box[2] - box[0], box[3] - box[1]];
      if (Math.max(...sides) > onScreen(LEAST_SIDE) && Math.min(...sides) > 0) use(box);
      else slipped?.();
    },
    cancel,
  };
}

/**
 * Returns whether there is one.
 * @param {Pen} pen
 */
export function paintBox(pen) {
  if (dragged) pen.outline(boxOutline(dragged), '#fff', { fill: 0.12, width: 1.25, dashed: true });
  return isDraggingBox();
}
