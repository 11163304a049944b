// Asking the model for polygons: from a click, from another candidate, or from a dragged start.

import { post } from '../api.js';
import { inImage, onScreen } from '../canvas/camera.js';
import { contains, distance, innerPoint, rayTips } from '../canvas/geometry.js';
import { QUALITY_COLOURS } from '../canvas/pen.js';
import { repaint } from '../canvas/stage.js';
import { complain, notify } from '../panels/notices.js';
import { addAnnotation, amend } from '../state/edits.js';
import { state, update, view, watch } from '../state/store.js';

/** @import { Outline, Point, Proposal, Shown, StartingPoint } from '../types.js' */
/** @import { Drag } from '../canvas/pointer.js' */
/** @import { Pen } from '../canvas/pen.js' */

// Below this score the model sees nothing at a point, and its class there is a guess.
const LEAST_SCORE = 0.05;
// Candidates closer than this on screen would cover each other and the object.
const LEAST_GAP = 13;

/** @type {StartingPoint[]} The selected object's, best first. */
let candidates = [];
/** @type {{id: string, start: Point, outline: Outline} | null} Shown while a start is moving. */
let trial = null;

/** @param {Shown} object */
export const startOf = (object) => object.start ?? innerPoint(object.outline);
/** @param {Shown} object */
export const trialOf = (object) => (trial?.id === object.id ? trial : null);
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
      if (fitting || !object || !state.overview?.model) return;
      const path = `/images/${view.image?.image.id}/candidates`;
      const found = await post(path, { outline: object.outline }).catch(() => []);
      if (view.selected?.outline === object.outline) candidates = found;
      repaint();
    },
  );
}

/**
 * The candidates that have room at this zoom, apart from the object's own starting point.
 * @param {Shown} object
 */
export function shownCandidates(object) {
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
    const colour = QUALITY_COLOURS[Math.round(share * (QUALITY_COLOURS.length - 1))];
    pen.dot([candidate.x, candidate.y], candidate === hovered ? 7.5 : 3.5 + 2 * share, colour);
  }
}

/**
 * @param {Point} point
 * @param {boolean} insist Whether to take a polygon even where the model sees no object.
 */
export async function outlineFromClick(point, insist) {
  const imageId = view.image?.image.id;
  const found = await ask(point);
  if (view.image?.image.id !== imageId || found === undefined) return;
  if (!found) {
    if (insist) notify(['The model has no polygon there. Press P to draw it.']);
    return;
  }
  const seen = found.score >= LEAST_SCORE;
  if (!seen && !insist) return;
  // Someone who picked a class that the model has yet to learn means that class.
  const learnt = state.overview?.model?.class_ids.includes(state.activeClass ?? '');
  const classId = seen && learnt ? found.class_id : null;
  update({ selected: addAnnotation(found.outline, 'accepted', point, classId) });
}

/**
 * @param {Shown} object
 * @param {Point} start
 * @param {Outline} preview What to show until the model has answered.
 */
export async function restart(object, start, preview) {
  const mine = { id: object.id, start, outline: preview };
  trial = mine;
  const found = state.overview?.model ? await ask(start) : object;
  if (trial !== mine) return;
  trial = null;
  repaint();
  if (found === null) notify(['The model has no polygon from that point.']);
  // An edit made while waiting is newer than this request, and stands.
  const current = view.objects.find(({ id }) => id === object.id);
  const unchanged = current && String(current.outline) === String(object.outline);
  if (found && unchanged) amend('move start', current, { outline: found.outline, start });
}

/**
 * The handle follows the pointer at once, and the outline as fast as the model answers.
 * @param {Shown} object
 * @returns {Drag}
 */
export function dragStart(object) {
  const moving = { id: object.id, start: startOf(object), outline: object.outline };
  let asking = false;
  async function follow() {
    asking = true;
    for (let asked = null; trial === moving && asked !== moving.start; ) {
      asked = moving.start;
      moving.outline = (await ask(asked, () => {}))?.outline ?? moving.outline;
      repaint();
    }
    asking = false;
  }
  return {
    move(point) {
      trial = Object.assign(moving, { start: inImage(point) });
      if (!asking && state.overview?.model) follow();
    },
    drop: () => restart(object, moving.start, moving.outline),
    cancel() {
      trial = null;
    },
  };
}

/**
 * Null if the model has no polygon there, and undefined if the request failed.
 * @param {Point} point
 * @returns {Promise<Proposal | null | undefined>}
 */
async function ask(point, onError = complain) {
  update({ asking: state.asking + 1 });
  const found = await post(`/images/${view.image?.image.id}/outline-from`, { point }).catch(
    onError,
  );
  update({ asking: state.asking - 1 });
  return found;
}
