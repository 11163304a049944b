// Marking rectangles of a crowded image as finished.

import { boxesMeet } from '../canvas/geometry.js';
import { imageId } from '../state/edits.js';
import { perform } from '../state/history.js';
import { finishRegion } from '../state/statuses.js';
import { view } from '../state/store.js';
import { dragBox, paintBox } from './boxes.js';
import { paintSelection } from './previews.js';

/** @import { Point } from '../types.js' */
/** @import { Tool } from '../canvas/pointer.js' */

/** @param {Point} point */
const regionAt = (point) =>
  Object.entries(view.image?.regions ?? {}).findLast(([, { box }]) =>
    boxesMeet(box, [...point, ...point]),
  );

/** @type {Tool} */
export const regionTool = {
  hover: (point) => (point && regionAt(point) ? 'pointer' : 'crosshair'),

  click(point) {
    const [id, before] = regionAt(point) ?? [];
    if (!id || !before) return;
    perform('reopen rectangle', [
      { entity: 'region', id, image_id: imageId(), before, after: null },
    ]);
  },

  grab: (from) => dragBox(from, finishRegion),

  paint(pen) {
    paintSelection(pen);
    paintBox(pen);
  },
};
