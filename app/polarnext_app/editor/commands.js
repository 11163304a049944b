// What keys and buttons do, where that depends on the tool or the selection.

import { fit, zoom } from './canvas/camera.js';
import { cancelDrag } from './canvas/pointer.js';
import { repaintAll } from './canvas/stage.js';
import { notify } from './panels/notices.js';
import { accept, chooseClass } from './state/edits.js';
import { undo } from './state/history.js';
import { hasNewerModel, loadProposals, openImage } from './state/navigation.js';
import { flush } from './state/outbox.js';
import { state, update, view } from './state/store.js';
import { closeDraft, discardDraft, isDrawing, takeBackVertex } from './tools/draw.js';
import { deleteSelection } from './tools/select.js';

/** @param {typeof state.tool} tool */
export function useTool(tool) {
  if (tool !== state.tool) closeDraft();
  update({ tool, selected: tool === 'draw' ? null : state.selected, hovered: null });
}

export function showNewProposals() {
  if (!hasNewerModel()) return;
  // Proposals are checked with the select tool, unless a polygon is under way.
  if (!isDrawing()) useTool('select');
  loadProposals();
}

export function confirm() {
  if (isDrawing()) closeDraft();
  else if (view.selected) accept(view.selected);
}

export function cancel() {
  if (cancelDrag()) return;
  if (isDrawing()) discardDraft();
  else update({ tool: 'select', selected: null });
}

export const deleteSomething = () => (isDrawing() ? takeBackVertex() : deleteSelection());
export const undoSomething = () => (isDrawing() ? takeBackVertex() : undo());
export const openPrevious = () => openImage(view.image?.neighbours.previous);
export const openFollowing = () => openImage(view.image?.neighbours.following);

/** @param {number} number From 1. */
export function chooseClassNumber(number) {
  const classId = Object.keys(view.classes)[number - 1];
  if (classId) chooseClass(classId);
}

export function cycleRays() {
  const next = /** @type {const} */ ({ selected: 'all', all: 'none', none: 'selected' });
  update({ rays: next[state.rays] });
}

export function fitImage() {
  fit();
  repaintAll();
}

/** @param {number} factor */
export function zoomBy(factor) {
  zoom(factor);
  repaintAll();
}

export async function saveNow() {
  await flush();
  if (!state.outbox.length)
    notify(['Everything is saved. Edits save themselves as you make them.']);
}
