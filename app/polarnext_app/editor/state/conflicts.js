// Objects that were changed both here and in FiftyOne, and the choice between their versions.

import { get, post } from '../api.js';
import { complain } from '../panels/notices.js';
import { amendment, imageId, removal } from './edits.js';
import { perform } from './history.js';
import { objectById, state, update, watch } from './store.js';

/** @import { Shown } from '../types.js' */
/** @typedef {{id: string, ours?: Shown, theirs?: Shown}} Conflict A side that deleted has none. */

/** @type {Record<string, {ours: string | null, theirs: string | null}>} Annotation ids. */
let listed = {};

export function setUpConflicts() {
  watch(
    () => [state.confirmed?.image.id, state.confirmed?.image.revision],
    // An outage shows on the first edit that cannot be saved.
    () => load().catch(() => {}),
  );
}

async function load() {
  const id = imageId();
  const answer = id ? await get(`/review/${id}/conflicts`) : {};
  if (id !== imageId()) return;
  listed = answer;
  update({});
}

/** @returns {Conflict[]} Those of the open image whose versions all still exist. */
export const openConflicts = () =>
  Object.entries(listed)
    .filter(([, sides]) => Object.values(sides).every((id) => !id || objectById(id)?.annotation))
    .map(([id, { ours, theirs }]) => ({
      id,
      ours: objectById(ours ?? ''),
      theirs: objectById(theirs ?? ''),
    }));

/**
 * @param {Conflict} conflict
 * @param {'ours' | 'theirs' | 'both'} kept
 */
export async function settle({ id, ours, theirs }, kept) {
  if (kept === 'ours' && theirs) return perform('keep my version', removal(theirs));
  if (kept === 'theirs' && ours) {
    // The object keeps its id, and with it the id that it has in COCO files.
    const changes = theirs?.annotation
      ? [amendment(ours, theirs.annotation), ...removal(theirs)]
      : removal(ours);
    return perform("keep the reviewer's version", changes);
  }
  await post(`/review/${imageId()}/conflicts/${id}/dismiss`).then(load).catch(complain);
}
