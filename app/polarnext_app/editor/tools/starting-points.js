// Asking the model for polygons: from a click, from another candidate, or from a dragged start.

import { post } from '../api.js';
import { inImage, onScreen } from '../canvas/camera.js';
import { contains, distance, innerPoint, rayTips } from '../canvas/geometry.js';
import { qualityColour } from '../canvas/pen.js';
import { repaint } from '../canvas/stage.js';
import { notify } from '../panels/notices.js';
import { addAnnotation, amend } from '../state/edits.js';
import { inTurn } from '../state/pending.js';
import { select } from '../state/selection.js';
import { tidy } from '../state/shaping.js';
import { hasPolarModel, objectById, state, view, watch } from '../state/store.js';
import { outlineOf, previews } from './previews.js';

/** @import { Outline, Point, Proposal, Shown, StartingPoint } from '../types.js' */
/** @import { Drag } from '../canvas/pointer.js' */
/** @import { Pen } from '../canvas/pen.js' */

// Below this score the model sees nothing at a point, and its class there is a guess.
const LEAST_SCORE = 0.05;
// Candidates closer than this on screen would cover each other and the object.
const LEAST_GAP = 13;

/** @type {StartingPoint[]} The selected object's, best first. */
let candidates = [];
/** @type {{id: string, start: Point} | null} A starting point on its way somewhere else. */
let trial = null;

/** @param {Shown} object */
export function startOf(object) {
  if (trial?.id === object.id) return trial.start;
  const { start, outline } = object;
  const preview = outlineOf(object);
  // It stays put while the outline bends around it, but goes along when the outline is moved.
  const own = start ?? innerPoint(outline);
  return preview === outline || contains(preview, own) ? own : innerPoint(preview);
}
/** @type {(start: StartingPoint) => Outline} */
export const previewOf = (start) => [[rayTips(start).flat()]];

export function setUpStartingPoints() {
  watch(
    () => [view.selected?.outline, state.overview?.model?.id],
    async () => {
      const object = view.selected;
      // An accepted proposal keeps its id, and so its candidates while it stays in place.
      const stored = state.proposals?.proposals[object?.id ?? '']?.candidates ?? [];
      const fitting = object && stored[0] && contains(object.outline, [stored[0].x, stored[0].y]);
      if (fitting || !object) candidates = stored;
      if (fitting || !object || !hasPolarModel()) return;
      const path = `/images/${view.image?.image.id}/candidates`;
      const found = await post(path, { outline: object.outline }).catch(() => []);
      if (view.selected?.outline === object.outline) candidates = found;
      repaint();
    },
  );
}

/**
 * The candidates that have room at this zoom, apart from the object's own starting point.
 * A map stands in for them.
 * @param {Shown} object
 */
export function shownCandidates(object) {
  if (state.map !== 'none') return [];
  const taken = [startOf(object)];
  return candidates.filter(({ x, y }) => {
    const clear = taken.every((other) => distance([x, y], other) > onScreen(LEAST_GAP));
    return clear && contains(object.outline, [x, y]) && taken.push([x, y]);
  });
}

/**
 * Colours span this object's own range, since its candidates often differ by a few per cent.
 * @param {Pen} pen
 * @param {Shown} object
 * @param {StartingPoint | undefined} hovered
 */
export function paintCandidates(pen, object, hovered) {
  const best = Math.max(...candidates.map(({ quality }) => quality));
  const span = Math.max(best - Math.min(...candidates.map(({ quality }) => quality)), 0.05);
  for (const candidate of shownCandidates(object)) {
    const share = 1 - (best - candidate.quality) / span;
    const colour = qualityColour(share);
    pen.dot([candidate.x, candidate.y], candidate === hovered ? 7.5 : 3.5 + 2 * share, colour);
  }
}

/**
 * @param {Point} point
 * @param {boolean} insist Whether to take a polygon even where the model sees no object.
 */
export function outlineFromClick(point, insist) {
  return inTurn(async () => {
    const found = await ask(point);
    const seen = found && found.score >= LEAST_SCORE;
    if (!found && insist)
      notify(['The model has no polygon there. Press N to click it with SAM, or P to draw.']);
    if (!found || !(seen || insist)) return;
    const { id: model = null, class_ids = [] } = state.overview?.model ?? {};
    // Someone who picked a class that the model has yet to learn means that class.
    const learnt = class_ids.includes(state.activeClass ?? '') && found.class_id in view.classes;
    const class_id = seen && learnt ? found.class_id : undefined;
    const id = addAnnotation({
      outline: found.outline,
      origin: 'accepted',
      start: point,
      class_id,
      model,
    });
    select(id);
    if (state.apart) tidy(id);
  });
}

/**
 * @param {Shown} object
 * @param {Point} start
 * @param {Outline} preview What to show until the model has answered.
 */
export async function restart(object, start, preview) {
  const mine = { id: object.id, start };
  trial = mine;
  previews.set(object.id, preview);
  await inTurn(async () => {
    const found = hasPolarModel() ? await ask(start) : object;
    if (!found) return notify(['The model has no polygon from that point.']);
    const changes = found === object ? { start } : { start, outline: found.outline };
    amend('move start', [objectById(object.id) ?? []].flat(), () => changes);
    if (state.apart) tidy(object.id);
  });
  if (trial === mine) endTrial(object);
}

/**
 * The handle follows the pointer at once, and the outline as fast as the model answers.
 * @param {Shown} object
 * @returns {Drag}
 */
export function dragStart(object) {
  const moving = { id: object.id, start: startOf(object) };
  let asking = false;
  async function follow() {
    asking = true;
    for (let asked = null; trial === moving && asked !== moving.start; ) {
      asked = moving.start;
      const found = await ask(asked).catch(() => null);
      if (found && trial === moving) previews.set(object.id, found.outline);
      repaint();
    }
    asking = false;
  }
  return {
    move(point) {
      trial = Object.assign(moving, { start: inImage(point) });
      previews.set(object.id, outlineOf(object));
      if (!asking && hasPolarModel()) follow();
    },
    drop: () => restart(object, moving.start, outlineOf(object)),
    cancel: () => endTrial(object),
  };
}

/** @param {Shown} object */
function endTrial(object) {
  trial = null;
  previews.delete(object.id);
  repaint();
}

/**
 * @param {Point} point
 * @returns {Promise<Proposal | null>}
 */
const ask = (point) => post(`/images/${view.image?.image.id}/outline-from`, { point });
