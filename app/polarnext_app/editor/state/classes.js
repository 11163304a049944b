// Adding and changing classes.

import { newId } from './changes.js';
import { perform } from './history.js';
import { send } from './outbox.js';
import { state, view } from './store.js';

/** @import { ObjectClass } from '../types.js' */

/** @param {string} name */
export const classNamed = (name) =>
  Object.keys(view.classes).find((id) => view.classes[id].name === name.normalize());

/**
 * Returns the id of the class with this name, adding it if there is none.
 * @param {string} name
 */
export function addClass(name) {
  const known = classNamed(name);
  if (known) return known;
  const [id, palette] = [newId(), state.overview?.palette ?? []];
  const colour = palette[Object.keys(view.classes).length % palette.length];
  const after = { name: name.normalize(), colour, attributes: [] };
  // Not undoable: a model or someone else's annotation may rely on the class by then.
  send('add class', [{ entity: 'class', id, image_id: null, before: null, after }]);
  return id;
}

/**
 * @param {string} id
 * @param {Partial<ObjectClass>} changes
 */
export function changeClass(id, changes) {
  const before = view.classes[id];
  const after = { ...before, ...changes };
  perform('edit class', [{ entity: 'class', id, image_id: null, before, after }]);
}
