// Maps over the selected object: its Polarness, or the model's predicted quality.

import { post } from '../api.js';
import { shapeOf } from '../canvas/geometry.js';
import { qualityColour } from '../canvas/pen.js';
import { repaint } from '../canvas/stage.js';
import { byId } from '../dom.js';
import { complain } from '../panels/notices.js';
import { state, view, watch } from '../state/store.js';

/** @import { Outline, Point, Shown } from '../types.js' */
/** @import { Pen } from '../canvas/pen.js' */

/** @type {{outline: Outline, cell_size: number, points: Point[], values: number[]} | null} */
export let heatmap = null;
let requests = 0;

export function setUpMaps() {
  watch(
    () => [view.selected?.outline, state.map, state.rayCount, state.overview?.model?.id],
    async () => {
      const [outline, mine] = [view.selected?.outline, ++requests];
      show(null);
      if (!outline || state.map === 'none') return;
      const asked =
        state.map === 'polarness'
          ? post('/geometry/polarness', { outline, rays: state.rayCount })
          : post(`/images/${view.image?.image.id}/quality`, { outline });
      const answer = await asked.catch(complain);
      if (answer?.points.length && mine === requests) show({ ...answer, outline });
    },
  );
}

/** @param {typeof heatmap} map */
function show(map) {
  heatmap = map;
  const percent = (/** @type {number} */ value) => `${(100 * value).toFixed(0)}%`;
  const name =
    state.map === 'polarness' ? `Polarness with ${state.rayCount} rays` : 'Predicted quality';
  byId('legend-name').textContent = map ? name : "Starting point's predicted quality";
  byId('legend-low').textContent = map ? percent(Math.min(...map.values)) : 'low';
  byId('legend-high').textContent = map ? `${percent(Math.max(...map.values))} at ✕` : 'high';
  repaint();
}

/**
 * @param {Pen} pen
 * @param {Shown} object
 */
export function paintMap(pen, object) {
  if (heatmap?.outline !== object.outline) return;
  const [{ context }, { points, values, cell_size: size }] = [pen, heatmap];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  context.save();
  context.clip(shapeOf(object.outline).path, 'evenodd');
  for (const [index, [x, y]] of points.entries()) {
    context.fillStyle = qualityColour((values[index] - low) / (high - low || 1));
    // A little over size, so that no seams show between cells.
    context.fillRect(x - 0.55 * size, y - 0.55 * size, 1.1 * size, 1.1 * size);
  }
  context.restore();
  pen.cross(points[values.indexOf(high)]);
}
