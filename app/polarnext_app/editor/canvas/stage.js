// The canvas: a layer that rests (image and outlines), and one that follows the pointer.

import { byId } from '../dom.js';
import { classOf, state, view, watch } from '../state/store.js';
import { camera, fit, toImage } from './camera.js';
import { innerPoint, shapeOf } from './geometry.js';
import { Pen } from './pen.js';

/** @type {{resting: Pen, active: Pen} | null} */
let pens = null;
/** @type {(pen: Pen) => void} */
let paintTool = () => {};
let restingIsStale = false;
let framePending = false;

/** @param {(pen: Pen) => void} painter Paints the active layer. */
export function setUpStage(painter) {
  const [resting, active] = ['resting-layer', 'active-layer'].map(
    (id) => new Pen(byId(id, HTMLCanvasElement)),
  );
  [pens, paintTool] = [{ resting, active }, painter];
  new ResizeObserver(([{ contentRect }]) => {
    Object.assign(camera, { width: contentRect.width, height: contentRect.height });
    if (camera.fitted) fit();
    repaintAll();
  }).observe(byId('viewport'));

  watch(
    () => [state.bitmap],
    () => {
      const { width = 1, height = 1 } = state.bitmap ?? {};
      Object.assign(camera, { imageWidth: width, imageHeight: height });
      fit();
    },
  );
  watch(() => [state.bitmap, view.objects, view.classes, state.selected, state.rays], repaintAll);
  watch(() => [state.hovered, state.tool, state.activeClass], repaint);
}

/** Repaints the active layer only, which costs the same however many outlines rest below. */
export function repaint() {
  if (framePending) return;
  framePending = true;
  requestAnimationFrame(() => {
    framePending = false;
    if (!pens) return;
    if (restingIsStale) paintResting(pens.resting);
    restingIsStale = false;
    pens.active.begin();
    if (state.bitmap) paintTool(pens.active);
  });
}

export function repaintAll() {
  restingIsStale = true;
  repaint();
}

/** @param {Pen} pen */
function paintResting(pen) {
  pen.begin();
  if (!state.bitmap) return;
  pen.image(state.bitmap);
  const [[left, top], [right, bottom]] = [toImage([0, 0]), toImage([camera.width, camera.height])];
  for (const object of view.objects) {
    const { box } = shapeOf(object.outline);
    const visible = box[0] < right && box[1] < bottom && box[2] > left && box[3] > top;
    if (!visible || object.id === state.selected) continue;
    const { colour } = classOf(object.classId);
    const style = object.proposal
      ? { dashed: true, fill: 0.1, width: 2.5 }
      : { fill: object.annotation?.crowd ? 0.1 : 0.26 };
    pen.outline(object.outline, colour, style);
    if (state.rays === 'all') {
      const start = object.start ?? innerPoint(object.outline);
      pen.rays(start, object.outline, colour, 0.7);
      pen.dot(start, 3.5, '#fff');
    }
  }
}
