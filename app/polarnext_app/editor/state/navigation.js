// Opening images, and keeping up with the server.

import { post, remember, request } from '../api.js';
import { complain } from '../panels/notices.js';
import { getFresh } from './outbox.js';
import { isFinished, state, update, view } from './store.js';

/** @import { ImageState, Overview, ProposalSet } from '../types.js' */

const KEPT_BITMAPS = 4;
/** @type {Map<number, Promise<ImageBitmap>>} Least recently used first. */
const bitmaps = new Map();
/** @type {number | null} The image being opened, until it is on screen. */
let opening = null;
/** @type {number | null | undefined} The model whose threshold the slider started from. */
let thresholdModel;
/** @type {(() => void)[]} */
const beforeLeaving = [];

/** @param {() => void} settle Runs before the open image is finished or left. */
export const onLeaving = (settle) => beforeLeaving.push(settle);
export function settleImage() {
  for (const settle of beforeLeaving) settle();
}
export const isOpening = () => opening !== null;

/** @param {number | null | undefined} id */
export async function openImage(id) {
  if (id === null || id === undefined) return;
  opening = id;
  try {
    const bitmap = await bitmapOf(id).catch((/** @type {Error} */ error) => error);
    /** @type {ImageState} */
    const confirmed = await getFresh(`/images/${id}`);
    if (opening !== id) return;
    settleImage();
    const failed = bitmap instanceof Error;
    update({
      confirmed,
      bitmap: failed ? null : bitmap,
      unreadable: failed ? bitmap.message : '',
      proposals: null,
      proposing: false,
      selected: null,
      hovered: null,
    });
    remember({ image: String(id) });
    loadProposals();
    const { to_do, following } = confirmed.neighbours;
    for (const next of [to_do[0], following]) if (next) bitmapOf(next).catch(() => {});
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
    const proposals = await post(`/images/${id}/proposals`);
    if ((proposals.model_id ?? 0) > (state.overview?.model?.id ?? 0)) await refresh();
    if (!stillOpen()) return;
    const fresh = proposals.model_id !== thresholdModel && state.overview?.model;
    thresholdModel = proposals.model_id;
    update({ proposals, threshold: fresh ? fresh.score_threshold : state.threshold });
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

/** Picks up training's progress, and what imports, syncs and other tabs have changed. */
export async function refresh() {
  /** @type {Overview} */
  const overview = await getFresh('');
  const changed = signature(overview) !== signature(state.overview);
  update({ overview });
  const id = state.confirmed?.image.id;
  if (!id) return opening ? undefined : openImage(overview.first_image);
  if (!changed) return;
  /** @type {ImageState} */
  const latest = await getFresh(`/images/${id}`);
  if (state.confirmed?.image.id !== id) return;
  const same = latest.image.revision === state.confirmed.image.revision;
  update({ confirmed: same ? { ...state.confirmed, neighbours: latest.neighbours } : latest });
}

/**
 * Changes whenever labels or the list of images do.
 * @param {Overview | null} overview
 */
export const signature = (overview) => JSON.stringify([overview?.revision, overview?.counts]);

/** @param {number} id */
function bitmapOf(id) {
  const bitmap =
    bitmaps.get(id) ??
    request(`/images/${id}/pixels`)
      .then((response) => response.blob())
      // Without colour management, the page shows the very pixels that the model sees.
      .then((blob) => createImageBitmap(blob, { colorSpaceConversion: 'none' }));
  bitmaps.delete(id);
  bitmaps.set(id, bitmap);
  bitmap.catch(() => bitmaps.delete(id));
  for (const [oldId, old] of [...bitmaps].slice(0, -KEPT_BITMAPS)) {
    bitmaps.delete(oldId);
    old.then((loaded) => loaded !== state.bitmap && loaded.close()).catch(() => {});
  }
  return bitmap;
}
