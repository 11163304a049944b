// Copying objects, within an image or to another.

import { camera, onScreen } from '../canvas/camera.js';
import { boxOf, shifted, shiftWithin } from '../canvas/geometry.js';
import { addition, asAnnotation, imageId } from './edits.js';
import { perform } from './history.js';
import { state, update, view } from './store.js';

/** @import { Annotation } from '../types.js' */

const STEP = 16;
/** @type {Annotation[]} */
let copied = [];
/** Where they were last copied or pasted. There, a copy goes beside them; elsewhere, in place. */
let lastImage = 0;

export function copy() {
  if (view.selection.length) [copied, lastImage] = [view.selection.map(asAnnotation), imageId()];
}

export function paste() {
  if (!state.bitmap || !copied.length) return;
  const step = lastImage === imageId() ? onScreen(STEP) : 0;
  const box = boxOf(copied.map(({ outline }) => outline));
  const shift = shiftWithin(box, [step, step], [camera.imageWidth, camera.imageHeight]);
  copied = copied.map((original) => ({ ...original, outline: shifted(original.outline, shift) }));
  lastImage = imageId();
  const changes = copied.map(({ outline, class_id, crowd, attributes }) =>
    addition({
      outline,
      crowd,
      attributes,
      class_id: view.classes[class_id] ? class_id : undefined,
    }),
  );
  perform('paste', changes);
  update({ tool: 'select', selection: changes.map(({ id }) => id) });
}

export function duplicate() {
  copy();
  if (view.selection.length) paste();
}
