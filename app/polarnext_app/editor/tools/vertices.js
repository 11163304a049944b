// The selected object's vertices: picking several, and moving or deleting them.

import { camera, onScreen } from '../canvas/camera.js';
import {
  boxesMeet,
  boxOf,
  distance,
  edgesOf,
  shifted,
  shiftWithin,
  spliced,
} from '../canvas/geometry.js';
import { repaint } from '../canvas/stage.js';
import { notify } from '../panels/notices.js';
import { setOutlines } from '../state/shaping.js';
import { view, watch } from '../state/store.js';

/** @import { Outline, Point, Shown } from '../types.js' */
/** @import { VertexPlace } from '../canvas/geometry.js' */
/** @import { Pen } from '../canvas/pen.js' */

/** @type {Set<string>} */
export const picked = new Set();

/** @param {VertexPlace} place */
export const keyOf = ({ part, ring, index }) => `${part} ${ring} ${index}`;

export function setUpVertices() {
  // Moving vertices keeps them picked; any other change would renumber them.
  const structure = () =>
    String(view.selected?.outline.map((part) => part.map(({ length }) => length)));
  watch(
    () => [view.selected?.id, structure()],
    () => picked.clear(),
  );
}

/**
 * Adds those in the box. False if there are none.
 * @param {Shown} object
 * @param {number[]} box
 */
export function pickWithin(object, box) {
  const within = [...edgesOf(object.outline)].filter(({ from }) =>
    boxesMeet(box, [...from, ...from]),
  );
  for (const { place } of within) picked.add(keyOf(place));
  return within.length > 0;
}

/**
 * The outline with its picked vertices moved, or all of them if none is picked.
 * @param {Shown} object
 * @param {Point} shift Shortened for the whole selection alike, to keep it inside the image.
 */
export function moved(object, shift) {
  const chosen = [...edgesOf(object.outline)].filter(({ place }) => picked.has(keyOf(place)));
  const moving = picked.size
    ? [[[chosen.flatMap(({ from }) => from)]]]
    : view.selection.map((o) => o.outline);
  const allowed = shiftWithin(boxOf(moving), shift, [camera.imageWidth, camera.imageHeight]);
  return shifted(object.outline, allowed, (place) => !picked.size || picked.has(keyOf(place)));
}

/** @param {Point} shift */
export function nudge(shift) {
  setOutlines('move', new Map(view.selection.map((object) => [object, moved(object, shift)])));
}

/**
 * @param {Shown} object
 * @param {Set<string>} keys
 */
export function deleteVertices(object, keys = picked) {
  let { outline } = object;
  // From the last, so that the earlier ones keep their places, and not from a ring that has gone.
  const gone = new Set();
  for (const { place } of [...edgesOf(outline)].reverse()) {
    const ring = keyOf({ ...place, index: 0 });
    if (!keys.has(keyOf(place)) || gone.has(ring)) continue;
    if (outline[place.part][place.ring].length === 6) gone.add(ring);
    outline = spliced(outline, place, 1);
  }
  picked.clear();
  repaint();
  if (outline.length) setOutlines('delete vertex', new Map([[object, outline]]));
  else notify(['An outline needs three vertices. Press Delete to remove the whole object.']);
}

/**
 * @param {Pen} pen
 * @param {Outline} outline
 */
export function paintVertices(pen, outline) {
  /** @type {Point} */
  let last = [Infinity, Infinity];
  for (const { place, from } of edgesOf(outline)) {
    const isPicked = picked.has(keyOf(place));
    // Crowded handles would hide the outline; zooming in brings them all out.
    if (!isPicked && distance(from, last) < onScreen(9)) continue;
    pen.dot(from, isPicked ? 5.5 : 3, isPicked ? '#ef4444' : '#fff');
    last = from;
  }
}
