// What keys and buttons do, where that depends on the tool or the selection.

import { fit, onScreen, zoom } from './canvas/camera.js';
import { cancelDrag } from './canvas/pointer.js';
import { moveCamera } from './canvas/stage.js';
import { notify } from './panels/notices.js';
import { accept, chooseClass, remove } from './state/edits.js';
import { undo } from './state/history.js';
import { hasNewerModel, loadLookalikes, loadProposals, openImage } from './state/navigation.js';
import { flush } from './state/outbox.js';
import { offsetSelection } from './state/shaping.js';
import { hasPolarModel, state, update, view } from './state/store.js';
import { resizeBrush } from './tools/brush.js';
import { closeDraft, discardDraft, isDrawing, takeBackVertex } from './tools/paths.js';
import { deleteVertices, picked } from './tools/vertices.js';

/** @param {typeof state.tool} tool */
export function useTool(tool) {
  if (tool !== state.tool) closeDraft();
  picked.clear();
  update({
    tool,
    selection: ['draw', 'region'].includes(tool) ? [] : state.selection,
    hovered: null,
  });
}

export function showNewProposals() {
  if (!hasNewerModel()) return;
  // Proposals are checked with the select tool, unless a polygon is under way.
  if (!isDrawing() && state.tool !== 'click') useTool('select');
  loadProposals();
}

export function showMoreLikeThese() {
  closeDraft();
  loadLookalikes();
}

export const confirm = () => (isDrawing() ? closeDraft() : accept(view.selection));

export function cancel() {
  if (cancelDrag()) return;
  if (isDrawing()) discardDraft();
  else if (view.selection.length) update({ selection: [] });
  else useTool('select');
}

export function deleteSomething() {
  if (isDrawing()) takeBackVertex();
  else if (view.selected && picked.size) deleteVertices(view.selected);
  else remove(view.selection);
}

export const undoSomething = () => (isDrawing() ? takeBackVertex() : undo());
export const openPrevious = () => openImage(view.image?.neighbours.previous);
export const openFollowing = () => openImage(view.image?.neighbours.following);

/**
 * The brush, or else the selected objects, by an amount that shows at this zoom.
 * @param {1 | -1} direction
 */
export function enlarge(direction) {
  if (state.tool === 'brush') resizeBrush(1.25 ** direction);
  else offsetSelection(direction * Math.max(onScreen(1.5), 0.25));
}

/** @param {number} number From 1. */
export function chooseClassNumber(number) {
  const classId = Object.keys(view.classes)[number - 1];
  if (classId) chooseClass(classId);
}

export function cycleRays() {
  const next = /** @type {const} */ ({ selected: 'all', all: 'none', none: 'selected' });
  update({ rays: next[state.rays] });
}

export function cycleMaps() {
  if (state.map === 'none') update({ map: 'polarness' });
  else update({ map: state.map === 'polarness' && hasPolarModel() ? 'quality' : 'none' });
}

export const fitImage = () => moveCamera(fit);
/** @param {number} factor */
export const zoomBy = (factor) => moveCamera(() => zoom(factor));

export async function saveNow() {
  await flush();
  if (!state.outbox.length)
    notify(['Everything is saved. Edits save themselves as you make them.']);
}
