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
/** @type {number | null | undefined} The model whose threshold the slider started from. */
let thresholdModel;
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
export async function loadProposals() {
  const id = view.image?.image.id;
  if (!state.bitmap || isFinished(view.image)) return;
  const stillOpen = () => view.image?.image.id === id;
  update({ proposing: true });
  try {
    /** @type {ProposalSet} */
    const proposals = await post(`/images/${id}/proposals`, {
      upcoming: view.image?.neighbours.to_do,
    });
    if ((proposals.model_id ?? 0) > (state.overview?.model?.id ?? 0)) await refresh();
    if (!stillOpen()) return;
    const newModel = proposals.model_id !== thresholdModel && state.overview?.model;
    thresholdModel = proposals.model_id;
    update({ proposals, threshold: newModel ? newModel.score_threshold : state.threshold });
  } catch (error) {
    if (stillOpen()) complain(error);
  } finally {
    if (stillOpen()) update({ proposing: false });
  }
}

export function hasNewerModel() {
  const newest = state.overview?.model?.id ?? 0;
  const waiting = Boolean(state.bitmap) && !isFinished(view.image) && !state.proposing;
  return waiting && newest > (state.proposals?.model_id ?? 0);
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
  const { annotations, rejections, image } =
    latest.image.revision === state.confirmed.image.revision ? state.confirmed : latest;
  update({ confirmed: { ...latest, annotations, rejections, image } });
}

/** Changes whenever labels or the list of images do. */
export function signature() {
  const { revision, counts } = state.overview ?? {};
  return JSON.stringify([revision, counts, state.listing]);
}
