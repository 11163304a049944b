// Selecting objects, and correcting the selected one by its vertices or its starting point.

import { inImage, onScreen } from '../canvas/camera.js';
import { boxesMeet, contains, distance, gripNear, shapeOf, spliced } from '../canvas/geometry.js';
import { select, toggleSelected } from '../state/selection.js';
import { setOutlines } from '../state/shaping.js';
import {
  classOf,
  hasPolarModel,
  isVisible,
  objectById,
  state,
  update,
  view,
} from '../state/store.js';
import { dragBox, isDraggingBox, paintBox } from './boxes.js';
import { objectAt, REACH } from './hits.js';
import { outlineOf, paintSelection, previewDrag, previews } from './previews.js';
import {
  dragStart,
  outlineFromClick,
  paintCandidates,
  previewOf,
  restart,
  shownCandidates,
  startOf,
} from './starting-points.js';
import { deleteVertices, keyOf, moved, paintVertices, picked, pickWithin } from './vertices.js';

/** @import { Point, Shown, StartingPoint } from '../types.js' */
/** @import { Tool } from '../canvas/pointer.js' */
/** @import { Pen } from '../canvas/pen.js' */

/**
 * The part of the selected object that is under the pointer.
 * @typedef {{start?: true, candidate?: StartingPoint,
 *   grip?: NonNullable<ReturnType<typeof gripNear>>}} Handle
 */

/** @type {Point | null} */
let pointer = null;

/** @type {Tool} */
export const selectTool = {
  hover(point) {
    pointer = point;
    const handle = point && handleAt(point);
    const over = point && !handle ? (objectAt(point)?.id ?? null) : null;
    if (over !== state.hovered) update({ hovered: over });
    if (handle?.grip) return handle.grip.isVertex ? 'move' : 'copy';
    if (handle?.start) return 'move';
    return handle || over ? 'pointer' : hasPolarModel() ? 'cell' : 'default';
  },

  click(point, event) {
    const [{ selected }, handle, object] = [view, handleAt(point), objectAt(point)];
    const adding = event.ctrlKey || event.metaKey;
    if (adding && handle?.grip?.isVertex) {
      const key = keyOf(handle.grip.place);
      return picked.delete(key) || picked.add(key);
    }
    if (adding) return object && toggleSelected(object.id);
    picked.clear();
    if (selected && handle && !event.shiftKey) return clickHandle(selected, handle, event);
    if (object && !event.shiftKey) return select(object.id);
    // A click beside the selection may only mean to let go of it.
    const insist = !view.selection.length || event.shiftKey;
    select();
    const free = !view.objects.some(
      (other) => state.locked.has(other.id) && isVisible(other) && contains(other.outline, point),
    );
    const onImage = distance(point, inImage(point)) < 0.01;
    if ((free || event.shiftKey) && onImage && hasPolarModel())
      outlineFromClick(inImage(point), insist);
  },

  grab(point, event) {
    if (event.shiftKey) return dragBox(point, selectWithin);
    if (event.altKey) return dragObjects(point);
    const [object, handle] = [view.selected, handleAt(point)];
    if (object && handle?.start) return dragStart(object);
    if (!object || !handle?.grip) return null;
    const { place, isVertex } = handle.grip;
    if (isVertex && picked.has(keyOf(place))) return dragBy('move vertices', point);
    return previewDrag(isVertex ? 'move vertex' : 'insert vertex', [object], (_, to) =>
      spliced(object.outline, place, isVertex ? 1 : 0, inImage(to)),
    );
  },

  paint(pen) {
    const over = objectById(state.hovered ?? '');
    if (over && isVisible(over) && !view.selection.includes(over)) {
      const style = { fill: 0.18, width: 2.5, dashed: Boolean(over.proposal) };
      pen.outline(over.outline, classOf(over.classId).colour, style);
      pen.name(over);
    }
    const handle = pointer && !previews.size && !isDraggingBox() ? handleAt(pointer) : null;
    paintSelection(pen, handle?.candidate ? 1 : undefined);
    if (view.selected) paintHandles(pen, view.selected, handle);
    paintBox(pen);
  },
};

/**
 * @param {string} kind
 * @param {Point} from
 */
const dragBy = (kind, from) =>
  previewDrag(kind, view.selection, (object, to) =>
    moved(object, [to[0] - from[0], to[1] - from[1]]),
  );

/** @param {Point} from */
function dragObjects(from) {
  const object = objectAt(from);
  // Alt+click on a vertex also starts here, and must leave the selection alone.
  const onSelection = handleAt(from) || (object && view.selection.includes(object));
  if (!onSelection && object) select(object.id);
  picked.clear();
  return onSelection || object ? dragBy('move', from) : null;
}

/**
 * Picks the selected object's vertices in the box, or else selects the objects that lie in it.
 * @param {number[]} box
 */
function selectWithin(box) {
  const inside = view.objects.filter(({ outline }) => {
    const [left, top, right, bottom] = shapeOf(outline).box;
    return boxesMeet(box, [left, top, left, top]) && boxesMeet(box, [right, bottom, right, bottom]);
  });
  if (inside.length > 1 || !view.selected || !pickWithin(view.selected, box)) {
    select(...inside.map(({ id }) => id));
  }
}

/**
 * @param {Shown} object
 * @param {Handle} handle
 * @param {MouseEvent} event
 */
function clickHandle(object, { candidate, grip }, event) {
  if (candidate) restart(object, [candidate.x, candidate.y], previewOf(candidate));
  if (grip?.isVertex && event.altKey) deleteVertices(object, new Set([keyOf(grip.place)]));
  else if (grip?.isVertex) picked.add(keyOf(grip.place));
  else if (grip && !event.altKey) {
    const outline = spliced(object.outline, grip.place, 0, inImage(grip.at));
    setOutlines('insert vertex', new Map([[object, outline]]));
  }
}

/**
 * The nearest handle within reach. An edge yields to any point.
 * @param {Point} point
 * @returns {Handle | null}
 */
function handleAt(point) {
  const [object, reach] = [view.selected, onScreen(REACH)];
  if (!object) return null;
  const grip = gripNear(object.outline, point, reach);
  /** @type {[Point, Handle][]} */
  const handles = grip?.isVertex ? [[grip.at, { grip }]] : [];
  if (state.rays !== 'none') {
    handles.push([startOf(object), { start: true }]);
    for (const candidate of shownCandidates(object)) {
      handles.push([[candidate.x, candidate.y], { candidate }]);
    }
  }
  const [nearest] = handles.sort(([a], [b]) => distance(a, point) - distance(b, point));
  return nearest && distance(nearest[0], point) <= reach ? nearest[1] : grip && { grip };
}

/**
 * @param {Pen} pen
 * @param {Shown} object
 * @param {Handle | null} handle
 */
function paintHandles(pen, object, handle) {
  const [{ colour }, start, { candidate, grip }] = [
    classOf(object.classId),
    startOf(object),
    handle ?? {},
  ];
  if (state.rays !== 'none') {
    if (candidate) {
      pen.outline(previewOf(candidate), '#fff', { fill: 0.12 });
      pen.rays([candidate.x, candidate.y], previewOf(candidate), '#fff');
    } else pen.rays(start, outlineOf(object), '#fff', state.map === 'none' ? undefined : 0.3);
    if (!previews.size) paintCandidates(pen, object, candidate);
    pen.start(start, colour, Boolean(handle?.start));
  }
  if (candidate) {
    const text = `Start here · quality ${Math.round(candidate.quality * 100)}%`;
    return pen.tag([candidate.x, shapeOf(object.outline).box[1]], text);
  }
  paintVertices(pen, outlineOf(object));
  if (grip)
    pen.dot(grip.at, grip.isVertex ? 5.5 : 4, grip.isVertex ? `${colour}80` : colour, '#fff');
  if (!previews.size) pen.name(object);
}
