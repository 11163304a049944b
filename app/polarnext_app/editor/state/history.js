// Undo and redo. Undoing sends the inverse as a new operation, so the log only ever grows.

import { inverse } from './changes.js';
import { isOpening, loadProposals, openImage } from './navigation.js';
import { send } from './outbox.js';
import { state, view } from './store.js';

/** @import { Change } from '../types.js' */

/** @type {Change[][]} */
export const done = [];
/** @type {Change[][]} */
export const undone = [];

/**
 * @param {string} kind
 * @param {Change[]} changes
 */
export function perform(kind, changes) {
  done.push(changes);
  undone.length = 0;
  send(kind, changes);
}

export const undo = () => step('undo', done, undone);
export const redo = () => step('redo', undone, done);

/**
 * @param {string} kind
 * @param {Change[][]} from
 * @param {Change[][]} to
 */
async function step(kind, from, to) {
  const changes = from.at(-1);
  if (!changes || isOpening()) return;
  const imageId = changes[0].image_id;
  // Nothing is undone out of sight.
  if (imageId && imageId !== view.image?.image.id) await openImage(imageId);
  if ((imageId && imageId !== view.image?.image.id) || from.at(-1) !== changes) return;
  from.pop();
  to.push(inverse(changes));
  send(kind, inverse(changes));
  if (!state.proposals && !state.proposing) loadProposals();
}
