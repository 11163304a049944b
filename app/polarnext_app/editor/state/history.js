// Undo and redo. Undoing sends the inverse as a new operation, so the log only ever grows.

import { inverse } from './changes.js';
import { isOpening, loadProposals, openImage } from './navigation.js';
import { send } from './outbox.js';
import { settled } from './pending.js';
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
  if (!changes.length) return;
  done.push(changes);
  undone.length = 0;
  send(kind, changes);
}

/**
 * A follow-up to an annotation's latest edit, to be undone together with it.
 * @param {string} kind
 * @param {Change & {id: string}} change
 */
export function extendLast(kind, change) {
  const last = done.at(-1) ?? [];
  const index = last.findIndex(
    (other) => other.entity === change.entity && 'id' in other && other.id === change.id,
  );
  if (index < 0) return perform(kind, [change]);
  last[index] = Object.assign({}, last[index], { after: change.after });
  send(kind, [change]);
}

export const undo = () => step('undo', done, undone);
export const redo = () => step('redo', undone, done);

/**
 * @param {string} kind
 * @param {Change[][]} from
 * @param {Change[][]} to
 */
async function step(kind, from, to) {
  await settled();
  const changes = from.at(-1);
  if (!changes || isOpening()) return;
  const images = new Set(changes.map(({ image_id }) => image_id));
  const imageId = images.size === 1 ? changes[0].image_id : null;
  // An edit of one image is not undone out of sight.
  if (imageId && imageId !== view.image?.image.id) await openImage(imageId);
  if ((imageId && imageId !== view.image?.image.id) || from.at(-1) !== changes) return;
  from.pop();
  to.push(inverse(changes));
  send(kind, inverse(changes));
  if (!state.proposals && !state.proposing) loadProposals();
}
