// Selecting objects, and correcting the selected one by its vertices or its starting point.

import { inImage, onScreen } from '../canvas/camera.js';
import {
  boxArea,
  contains,
  distance,
  edgesOf,
  gripNear,
  shapeOf,
  spliced,
} from '../canvas/geometry.js';
import { repaint } from '../canvas/stage.js';
import { notify } from '../panels/notices.js';
import { amend, remove } from '../state/edits.js';
import { classOf, state, update, view, watch } from '../state/store.js';
import {
  dragStart,
  outlineFromClick,
  paintCandidates,
  previewOf,
  restart,
  shownCandidates,
  startOf,
  trialOf,
} from './starting-points.js';

/** @import { Outline, Point, Shown, StartingPoint } from '../types.js' */
/** @import { VertexPlace } from '../canvas/geometry.js' */
/** @import { Tool } from '../canvas/pointer.js' */
/** @import { Pen } from '../canvas/pen.js' */

/**
 * The part of the selected object that is under the pointer.
 * @typedef {{start?: true, candidate?: StartingPoint,
 *   grip?: NonNullable<ReturnType<typeof gripNear>>}} Handle
 */

const REACH = 7;

/** @type {Handle | null} */
let hovered = null;
/** @type {Outline | null} The selected object's outline while a vertex is being dragged. */
let dragged = null;
/** @type {VertexPlace | null} The vertex that was clicked, which Delete removes. */
let picked = null;

export function setUpSelectTool() {
  watch(
    () => [view.selected?.id, view.selected?.outline],
    () => {
      [picked, hovered] = [null, null];
    },
  );
}

/** Deletes the picked vertex, or else the selected object. */
export function deleteSelection() {
  if (view.selected && picked) deleteVertex(view.selected, picked);
  else if (view.selected) remove(view.selected);
}

/** @type {Tool} */
export const selectTool = {
  hover(point) {
    hovered = point && handleAt(point);
    const over = point && !hovered ? (objectAt(point)?.id ?? null) : null;
    if (over !== state.hovered) update({ hovered: over });
    if (hovered?.grip) return hovered.grip.isVertex ? 'move' : 'copy';
    if (hovered?.start) return 'move';
    return hovered || over ? 'pointer' : state.overview?.model ? 'cell' : 'default';
  },

  click(point, event) {
    const [{ selected }, handle] = [view, handleAt(point)];
    picked = null;
    if (selected && handle && !event.shiftKey) return clickHandle(selected, handle, event);
    const object = event.shiftKey ? undefined : objectAt(point);
    update({ selected: object?.id ?? null });
    const onImage = distance(point, inImage(point)) < 0.01;
    // A click beside the selected object may only mean to let go of it.
    const insist = !selected || event.shiftKey;
    if (!object && onImage && state.overview?.model) outlineFromClick(inImage(point), insist);
  },

  grab(point) {
    const [object, handle] = [view.selected, handleAt(point)];
    if (object && handle?.start) return dragStart(object);
    if (!object || !handle?.grip) return null;
    const { place, isVertex } = handle.grip;
    return {
      move(to) {
        hovered = null;
        dragged = spliced(object.outline, place, isVertex ? 1 : 0, inImage(to));
      },
      drop() {
        const outline = dragged;
        dragged = null;
        if (outline) amend(isVertex ? 'move vertex' : 'insert vertex', object, { outline });
      },
      cancel() {
        dragged = null;
      },
    };
  },

  paint(pen) {
    const over = view.objects.find(({ id }) => id === state.hovered && id !== state.selected);
    if (over) {
      const style = { fill: 0.18, width: 2.5, dashed: Boolean(over.proposal) };
      pen.outline(over.outline, classOf(over.classId).colour, style);
      paintTag(pen, over, over.outline);
    }
    if (view.selected) paintSelected(pen, view.selected);
  },
};

/**
 * @param {Shown} object
 * @param {Handle} handle
 * @param {MouseEvent} event
 */
function clickHandle(object, { candidate, grip }, event) {
  if (candidate) restart(object, [candidate.x, candidate.y], previewOf(candidate));
  if (grip?.isVertex && event.altKey) deleteVertex(object, grip.place);
  else if (grip?.isVertex) picked = grip.place;
  else if (grip && !event.altKey) {
    amend('insert vertex', object, {
      outline: spliced(object.outline, grip.place, 0, inImage(grip.at)),
    });
  }
  repaint();
}

/**
 * @param {Shown} object
 * @param {VertexPlace} place
 */
function deleteVertex(object, place) {
  const outline = spliced(object.outline, place, 1);
  picked = null;
  if (outline.length) amend('delete vertex', object, { outline });
  else notify(['An outline needs three vertices. Press Delete to remove the whole object.']);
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
 * The smallest object at the point, so that nested ones can be reached.
 * @param {Point} point
 * @returns {Shown | undefined}
 */
function objectAt(point) {
  const [x, y, reach] = [...point, onScreen(REACH / 2)];
  const near = view.objects
    .filter(({ outline }) => {
      const [left, top, right, bottom] = shapeOf(outline).box;
      return x > left - reach && x < right + reach && y > top - reach && y < bottom + reach;
    })
    .sort((a, b) => boxArea(a.outline) - boxArea(b.outline));
  return (
    near.find(({ outline }) => contains(outline, point)) ??
    near.find(({ outline }) => gripNear(outline, point, reach))
  );
}

/**
 * @param {Pen} pen
 * @param {Shown} object
 */
function paintSelected(pen, object) {
  const [{ colour }, trial] = [classOf(object.classId), trialOf(object)];
  const outline = trial?.outline ?? dragged ?? object.outline;
  const start = trial?.start ?? startOf(object);
  const candidate = trial ? undefined : hovered?.candidate;
  const dashed = Boolean(object.proposal) && !dragged;
  pen.outline(outline, colour, { fill: dashed ? 0.06 : 0.14, width: candidate ? 1 : 2.25, dashed });

  if (state.rays !== 'none') {
    if (candidate) {
      pen.outline(previewOf(candidate), '#fff', { fill: 0.12 });
      pen.rays([candidate.x, candidate.y], previewOf(candidate), '#fff');
    } else pen.rays(start, outline, '#fff');
    if (!trial && !dragged) paintCandidates(pen, object, candidate);
    pen.dot(start, hovered?.start || trial ? 9 : 7.5, '#fff');
    pen.dot(start, 3.5, colour);
  }
  if (candidate) {
    const text = `Start here · quality ${Math.round(candidate.quality * 100)}%`;
    return pen.tag([candidate.x, shapeOf(outline).box[1]], text, '#fff');
  }
  if (!trial) paintVertices(pen, outline, colour);
  if (!dragged) paintTag(pen, object, outline);
}

/**
 * @param {Pen} pen
 * @param {Outline} outline
 * @param {string} colour
 */
function paintVertices(pen, outline, colour) {
  /** @type {Point} */
  let last = [Infinity, Infinity];
  for (const { place, from } of edgesOf(outline)) {
    const isPicked = JSON.stringify(place) === JSON.stringify(picked);
    // Crowded handles would hide the outline; zooming in brings them all out.
    if (!isPicked && distance(from, last) < onScreen(7)) continue;
    pen.dot(from, isPicked ? 6 : 3, isPicked ? '#ef4444' : '#fff');
    last = from;
  }
  const grip = hovered?.grip;
  if (grip)
    pen.dot(grip.at, grip.isVertex ? 5.5 : 4, grip.isVertex ? `${colour}80` : colour, '#fff');
}

/**
 * @param {Pen} pen
 * @param {Shown} object
 * @param {Outline} outline
 */
function paintTag(pen, object, outline) {
  const [{ name }, [left, top, right]] = [classOf(object.classId), shapeOf(outline).box];
  const text = object.proposal ? `${name} · ${object.proposal.score.toFixed(2)}` : name;
  pen.tag([(left + right) / 2, top], text, '#fff');
}
