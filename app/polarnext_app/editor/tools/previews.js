// Outlines as they look in the middle of a gesture, before it becomes an edit.

import { shapeOf } from '../canvas/geometry.js';
import { repaint } from '../canvas/stage.js';
import { setOutlines } from '../state/shaping.js';
import { classOf, state, view } from '../state/store.js';
import { paintMap } from './maps.js';

/** @import { Outline, Point, Shown } from '../types.js' */
/** @import { Drag } from '../canvas/pointer.js' */
/** @import { Pen } from '../canvas/pen.js' */

/** @type {Map<string, Outline>} By the object's id. */
export const previews = new Map();

/** @param {Shown} object */
export const outlineOf = (object) => previews.get(object.id) ?? object.outline;

/**
 * A drag that previews the objects' outlines, and stores them on release.
 * @param {string} kind
 * @param {Shown[]} objects
 * @param {(object: Shown, to: Point) => Outline} outlineAt
 * @returns {Drag}
 */
export function previewDrag(kind, objects, outlineAt) {
  return {
    move(to) {
      for (const object of objects) previews.set(object.id, outlineAt(object, to));
    },
    drop() {
      const outlines = new Map(objects.map((object) => [object, outlineOf(object)]));
      previews.clear();
      setOutlines(kind, outlines);
    },
    cancel() {
      previews.clear();
      repaint();
    },
  };
}

/**
 * The selected objects' outlines, and a map over one, as every tool shows them.
 * @param {Pen} pen
 */
export function paintSelection(pen, width = 2.25) {
  if (view.selected && !previews.size) paintMap(pen, view.selected);
  for (const object of view.selection) {
    const dashed = Boolean(object.proposal) && !previews.size;
    const [{ colour }, several] = [classOf(object.classId), !view.selected];
    const fill = several ? 0.45 : state.fill * (dashed ? 0.2 : 0.5);
    pen.outline(outlineOf(object), colour, { fill, width, dashed });
    if (several) pen.line(shapeOf(outlineOf(object)).path, '#fff', 1);
  }
}
