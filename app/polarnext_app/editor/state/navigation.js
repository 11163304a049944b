// Opening images, and keeping up with the server.

import { get, post, remember } from '../api.js';
import { complain } from '../panels/notices.js';
import { flush, fresh } from './outbox.js';
import { settled } from './pending.js';
import { pictureOf } from './pictures.js';
import { isFinished, state, update, view } from './store.js';

/** @import { ImageState, Overview, ProposalSet } from '../types.js' */

let refreshedAt = '';
/** @type {number | null} The image being opened, until it is on screen. */
let opening = null;
/** Whose threshold the slider started from. */
let thresholdOrigin = '';
/** @type {(() => void)[]} */
const beforeLeaving = [];

/** @param {() => void} settle Runs before the open image is finished or left. */
export const onLeaving = (settle) => beforeLeaving.push(settle);
/** Resolves once every gesture on the open image has become an edit. */
export function settleImage() {
  for (const settle of beforeLeaving) settle();
  return settled();
}
export const isOpening = () => opening !== null;

/**
 * @param {number} id
 * @returns {Promise<ImageState>}
 */
const stateOf = (id) => fresh(() => post(`/images/${id}/open`, state.listing));

/** @param {number | null | undefined} id */
export async function openImage(id) {
  if (id === null || id === undefined) return;
  opening = id;
  try {
    const picture = await pictureOf(id).catch((/** @type {Error} */ error) => error);
    await settleImage();
    // Or the image just finished could be offered as the next one to do.
    await flush();
    const confirmed = await stateOf(id);
    if (opening !== id) return;
    const failed = picture instanceof Error;
    update({
      confirmed,
      ...(failed ? { bitmap: null, preview: null } : picture),
      unreadable: failed ? picture.message : '',
      proposals: null,
      proposing: false,
      askedModel: null,
      selection: [],
      hovered: null,
    });
    remember({ image: String(id) });
    const { to_do, following } = confirmed.neighbours;
    loadProposals().then(() => {
      for (const next of [to_do[0], following]) if (next) pictureOf(next).catch(() => {});
    });
  } catch (error) {
    complain(error);
  } finally {
    if (opening === id) opening = null;
  }
}

/** Only on opening an image, or on request: proposals never change under the annotator's hands. */
export const loadProposals = () => showProposals('proposals');

/** Objects like the image's annotations, in place of the model's proposals. */
export async function loadLookalikes() {
  await settled();
  await flush();
  await showProposals('more-like-these');
}

/** @param {'proposals' | 'more-like-these'} source */
async function showProposals(source) {
  const id = view.image?.image.id;
  if (!state.bitmap || isFinished(view.image)) return;
  const stillOpen = () => view.image?.image.id === id;
  update({ proposing: true });
  try {
    /** @type {ProposalSet} */
    const proposals = await post(`/images/${id}/${source}`, {
      upcoming: view.image?.neighbours.to_do,
    });
    if (proposals.model_id && proposals.model_id !== state.overview?.model?.id) await refresh();
    if (!stillOpen()) return;
    const origin = `${source} ${proposals.model_id}`;
    const threshold = (origin !== thresholdOrigin && proposals.threshold) || state.threshold;
    thresholdOrigin = origin;
    const askedModel = source === 'proposals' ? proposals.model_id : state.overview?.model?.id;
    update({ proposals, threshold, askedModel });
  } catch (error) {
    if (stillOpen()) complain(error);
  } finally {
    if (stillOpen()) update({ proposing: false });
  }
}

export function hasNewerModel() {
  const current = state.overview?.model?.id;
  const waiting = Boolean(state.bitmap) && !isFinished(view.image) && !state.proposing;
  return waiting && current !== undefined && current !== state.askedModel;
}

/** Picks up training's progress, and what imports, syncs and other people have changed. */
export async function refresh() {
  /** @type {Overview} */
  const overview = await fresh(() => get(''));
  update({ overview });
  const [id, now] = [state.confirmed?.image.id, signature()];
  if (opening) return;
  if (!id) return openImage(await post('/images/first', state.listing));
  if (now === refreshedAt && !state.confirmed?.company.length) return;
  const latest = await stateOf(id);
  if (state.confirmed?.image.id !== id) return;
  refreshedAt = now;
  // Keeping the same objects keeps what was painted and computed for them.
  const { annotations, rejections, regions, image } =
    latest.image.revision === state.confirmed.image.revision ? state.confirmed : latest;
  update({ confirmed: { ...latest, annotations, rejections, regions, image } });
}

/** Changes whenever labels or the list of images do. */
export function signature() {
  const { revision, counts } = state.overview ?? {};
  return JSON.stringify([revision, counts, state.listing]);
}
