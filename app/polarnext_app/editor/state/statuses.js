// Finishing, skipping and reviewing images.

import { centredIn } from '../canvas/geometry.js';
import { notify } from '../panels/notices.js';
import { newId } from './changes.js';
import { openConflicts } from './conflicts.js';
import { acceptances, imageId } from './edits.js';
import { perform } from './history.js';
import { isOpening, loadProposals, openImage, settleImage } from './navigation.js';
import { showEverything } from './selection.js';
import { isFinished, isVisible, state, view } from './store.js';

/** @import { Change, Shown, Status } from '../types.js' */

let leaving = false;

/** Accepts exactly the proposals on screen, and moves on. */
export async function finish() {
  // Finishing before the model's outlines appear would teach that those objects are not there.
  if (!state.bitmap || state.proposing || !(await readyToLeave())) return;
  if (openConflicts().length) return notify(['Choose between the two versions first.']);
  if (revealedProposals(view.objects)) return;
  if (!isFinished(view.image)) {
    perform('finish', [...acceptances(view.objects), statusChange('finished')]);
  }
  moveOn(view.image?.neighbours.to_do[0], 'to do');
}

/**
 * Accepts the proposals on screen in the box, and lets training take the rest of it as background.
 * @param {number[]} box
 */
export async function finishRegion(box) {
  if (isFinished(view.image)) return notify(['The whole image is finished already.']);
  if (state.proposing || !(await readyToLeave())) return;
  const inside = view.objects.filter(({ outline }) => centredIn(box, outline));
  if (openConflicts().length) return notify(['Choose between the two versions first.']);
  if (revealedProposals(inside)) return;
  perform('finish rectangle', [
    ...acceptances(inside),
    { entity: 'region', id: newId(), image_id: imageId(), before: null, after: { box } },
  ]);
}

/**
 * Nothing is accepted unseen.
 * @param {Shown[]} objects
 */
function revealedProposals(objects) {
  if (!objects.some((object) => object.proposal && !isVisible(object))) return false;
  showEverything();
  notify(['Some proposals were hidden. Check them, then finish again.']);
  return true;
}

export async function skip() {
  if (isFinished(view.image) || !(await readyToLeave())) return;
  perform('skip', [statusChange('skipped')]);
  moveOn(view.image?.neighbours.to_do[0], 'to do');
}

export function reopen() {
  perform('reopen', [statusChange('started')]);
  loadProposals();
}

export const canReview = () => Boolean(state.overview?.person.reviewer) && isFinished(view.image);

/** @param {string} [comment] With one, the image is sent back instead of approved. */
export async function review(comment) {
  if (!canReview() || !(await readyToLeave())) return;
  perform(comment ? 'send back' : 'approve', [
    statusChange(comment ? 'rework' : 'approved', comment),
  ]);
  moveOn(view.image?.neighbours.to_review, 'to review');
}

/** False on a second key press that would land on the next image. */
async function readyToLeave() {
  if (!view.image || leaving || isOpening()) return false;
  leaving = true;
  await settleImage();
  leaving = false;
  return !isOpening();
}

/**
 * @param {number | null | undefined} next
 * @param {string} purpose
 */
function moveOn(next, purpose) {
  if (next) openImage(next);
  else notify([`That was the last image ${purpose} in this list.`]);
}

/**
 * @param {Status} after
 * @returns {Change}
 */
function statusChange(after, comment = '') {
  const before = view.image?.image.status ?? 'new';
  return { entity: 'status', image_id: imageId(), before, after, comment };
}
