// Which objects are selected, hidden or locked. None of this is stored.

import { frame } from '../canvas/camera.js';
import { shapeOf } from '../canvas/geometry.js';
import { moveCamera } from '../canvas/stage.js';
import { isSelectable, state, update, view } from './store.js';

/** @type {{imageId?: number, id: string}} The proposal that Tab last stopped at. */
let stop = { id: '' };

/**
 * A copy of the set without the values if it has them all, or else with them.
 * @template Value
 * @param {Iterable<Value>} set
 * @param {Value[]} values
 */
export function toggled(set, ...values) {
  const result = new Set(set);
  const hasAll = values.every((value) => result.has(value));
  for (const value of values) result[hasAll ? 'delete' : 'add'](value);
  return result;
}

const selectedIds = () => view.selection.map(({ id }) => id);

/** @param {string[]} ids */
export const select = (...ids) => update({ selection: ids });
/** @param {string} id */
export const toggleSelected = (id) => update({ selection: [...toggled(selectedIds(), id)] });
export const selectAll = () =>
  update({ tool: 'select', selection: view.objects.map(({ id }) => id) });

export const toggleHidden = (ids = selectedIds()) =>
  update({ hidden: toggled(state.hidden, ...ids), selection: [] });
export const toggleLocked = (ids = selectedIds()) =>
  update({ locked: toggled(state.locked, ...ids), selection: [] });
export const showEverything = () => update({ hidden: new Set(), hiddenClasses: new Set() });

/**
 * Selects and zooms to the next proposal, least certain first. False if there is none.
 * @param {1 | -1} direction
 */
export function stepProposal(direction) {
  const imageId = view.image?.image.id;
  // Accepted and rejected ones keep their place, so that stepping carries on from them.
  const order = Object.entries(state.proposals?.proposals ?? {})
    .sort(([, a], [, b]) => direction * (a.score - b.score))
    .map(([id]) => id);
  const from = stop.imageId === imageId ? order.indexOf(stop.id) : -1;
  const open = new Map(
    view.objects.filter((o) => o.proposal && isSelectable(o)).map((o) => [o.id, o]),
  );
  const next = open.get(order.slice(from + 1).find((id) => open.has(id)) ?? '');
  stop = { imageId, id: next?.id ?? '' };
  if (!next && from < 0) return false;
  update({ tool: 'select', selection: next ? [next.id] : [] });
  moveCamera(() => frame(next ? shapeOf(next.outline).box : null));
  // Past the last one, Tab moves on to the page's controls, so the keyboard is never trapped.
  return Boolean(next);
}
