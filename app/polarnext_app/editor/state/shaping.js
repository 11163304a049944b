// Edits whose geometry the server works out.

import { post } from '../api.js';
import { camera } from '../canvas/camera.js';
import { boxesMeet, contains, shapeOf } from '../canvas/geometry.js';
import { addAnnotation, addition, amend, amendment, asAnnotation, removal } from './edits.js';
import { extendLast, perform } from './history.js';
import { inTurn } from './pending.js';
import { select } from './selection.js';
import { objectById, state, view } from './store.js';

/** @import { Outline, Point, Shown } from '../types.js' */
/** @typedef {'paint' | 'erase' | 'redraw' | 'split' | 'hole' | 'part' | 'join' | 'offset'} Tool */

/** @type {Partial<Record<Tool, string>>} How the history names a tool's edit. */
const KINDS = { paint: 'brush', erase: 'brush', hole: 'cut hole', part: 'add part' };

/**
 * Replaces the objects by the tool's result. Painting on no object makes a new one.
 * @param {Tool} tool
 * @param {() => string[]} idsOf Asked when its turn comes, after the edits before it.
 * @param {{points?: Point[], amount?: number}} options
 */
export function reshape(tool, idsOf, options = {}) {
  return inTurn(async () => {
    const objects = idsOf().flatMap((id) => objectById(id) ?? []);
    if (!objects.length && tool !== 'paint') return;
    const [outline, ...pieces] = await ask(tool, objects, options);
    if (!outline) return;
    if (!objects.length) return select(addAnnotation({ outline }));
    const [first, ...joined] = objects;
    const { class_id, crowd, attributes } = asAnnotation(first);
    perform(KINDS[tool] ?? tool, [
      amendment(first, withOutline(first, outline)),
      ...joined.flatMap(removal),
      ...pieces.map((piece) => addition({ outline: piece, class_id, crowd, attributes })),
    ]);
  });
}

export function joinSelection() {
  const ids = view.selection.map(({ id }) => id);
  if (ids.length > 1) reshape('join', () => ids);
}

/** @param {number} amount Pixels; negative shrinks. */
export function offsetSelection(amount) {
  const ids = view.selection.map(({ id }) => id);
  inTurn(async () => {
    const objects = ids.flatMap((id) => objectById(id) ?? []);
    const results = await Promise.all(objects.map((object) => ask('offset', [object], { amount })));
    amend(amount > 0 ? 'grow' : 'shrink', objects, (object) =>
      withOutline(object, results[objects.indexOf(object)][0] ?? object.outline),
    );
  });
}

/**
 * Stores outlines that were edited in the page at once, then tidies them.
 * @param {string} kind
 * @param {Map<Shown, Outline>} outlines
 */
export function setOutlines(kind, outlines) {
  amend(kind, [...outlines.keys()], (object) => withOutline(object, outlines.get(object) ?? []));
  for (const { id } of outlines.keys()) tidy(id);
}

/**
 * Repairs an outline that crosses itself, and takes it off its neighbours if that is switched on.
 * The repair joins the undo step of the edit that caused it.
 * @param {string} id
 */
export function tidy(id) {
  inTurn(async () => {
    const object = objectById(id);
    const [outline] = object ? await ask('tidy', [object], {}) : [];
    const current = objectById(id);
    if (!outline || !current || current.outline !== object?.outline) return;
    extendLast('repair', amendment(current, withOutline(current, outline)));
  }, true);
}

/**
 * A starting point that the outline has left behind is forgotten.
 * @param {Shown} object
 * @param {Outline} outline
 */
export const withOutline = ({ start }, outline) => ({
  outline,
  start: start && contains(outline, start) ? start : null,
});

/**
 * @param {Tool | 'tidy'} tool
 * @param {Shown[]} objects
 * @param {{points?: Point[], amount?: number}} options
 * @returns {Promise<Outline[]>}
 */
function ask(tool, objects, { points = [], amount = 0 }) {
  const outlines = objects.map(({ outline }) => outline);
  const touched = [...outlines, ...(points.length ? [[[points.flat()]]] : [])];
  const near = (/** @type {Shown} */ other) =>
    touched.some((own) =>
      boxesMeet(shapeOf(own).box, shapeOf(other.outline).box, Math.abs(amount)),
    );
  const others = view.objects.filter((other) => other.annotation && !objects.includes(other));
  const avoid = state.apart ? others.filter(near).map(({ outline }) => outline) : [];
  const size = [camera.imageWidth, camera.imageHeight];
  return post('/geometry/shape', { tool, outlines, points, amount, size, avoid });
}
