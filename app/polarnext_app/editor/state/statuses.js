// Finishing, skipping and reviewing images.

import { notify } from '../panels/notices.js';
import { acceptances, imageId } from './edits.js';
import { perform } from './history.js';
import { isOpening, loadProposals, openImage, settleImage } from './navigation.js';
import { showEverything } from './selection.js';
import { isFinished, isVisible, state, view } from './store.js';

/** @import { Change, Status } from '../types.js' */

let leaving = false;

/** Accepts exactly the proposals on screen, and moves on. */
export async function finish() {
  // Finishing before the model's outlines appear would teach that those objects are not there.
  if (!state.bitmap || state.proposing || !(await readyToLeave())) return;
  if (view.objects.some((object) => object.proposal && !isVisible(object))) {
    showEverything();
    return notify(['Some proposals were hidden. Check them, then finish again.']);
  }
  if (!isFinished(view.image)) {
    perform('finish', [...acceptances(view.objects), statusChange('finished')]);
  }
  moveOn(view.image?.neighbours.to_do[0], 'to do');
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
