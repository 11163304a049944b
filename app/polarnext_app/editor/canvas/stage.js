// The canvas: the image and the resting outlines below, and a layer that follows the pointer.

import { byId } from '../dom.js';
import { classOf, isFinished, isVisible, state, view, watch } from '../state/store.js';
import { camera, fit, toImage } from './camera.js';
import { boxesMeet, boxOutline, innerPoint, shapeOf } from './geometry.js';
import { Pen } from './pen.js';

// Past either of these, painting every frame is too slow, so a gesture slides the last painting.
const [MANY_OUTLINES, MANY_PIXELS] = [150, 4e6];
const MOST_NAMES = 20;
const REST_MILLISECONDS = 140;

/** @type {{image: Pen, resting: Pen, active: Pen}} */
let pens;
/** @type {(pen: Pen) => void} */
let paintTool;
const stale = { image: false, resting: false };
let framePending = false;
/** The camera as of the last painting of the lower layers. */
let painted = { ...camera };
/** Runs while the lower layers are sliding. */
let restTimer = 0;

/** @param {(pen: Pen) => void} painter Paints the active layer. */
export function setUpStage(painter) {
  const pen = (/** @type {string} */ name) => new Pen(byId(`${name}-layer`, HTMLCanvasElement));
  [pens, paintTool] = [
    { image: pen('image'), resting: pen('resting'), active: pen('active') },
    painter,
  ];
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
      const backdrop = byId('backdrop', HTMLCanvasElement);
      Object.assign(backdrop, {
        width: state.preview?.width ?? 0,
        height: state.preview?.height ?? 0,
      });
      if (state.preview) backdrop.getContext('2d')?.drawImage(state.preview, 0, 0);
      repaintAll();
    },
  );
  watch(
    () => {
      const looks = [view.classes, state.rays, state.rayCount, state.fill, state.names];
      const regions = isFinished(view.image) ? null : view.image?.regions;
      return [
        ...looks,
        regions,
        ...restingObjects().map(({ annotation, outline }) => annotation ?? outline),
      ];
    },
    () => {
      stale.resting = true;
      repaint();
    },
  );
  watch(
    () => [view.objects, state.selection, state.hovered, state.tool, state.activeClass],
    repaint,
  );
}

/** Repaints the active layer only, which costs the same however many outlines rest below. */
export function repaint() {
  if (framePending) return;
  framePending = true;
  requestAnimationFrame(() => {
    framePending = false;
    if (!restTimer && stale.image) paintImage(pens.image);
    if (!restTimer && stale.resting) paintResting(pens.resting);
    slide();
    pens.active.begin();
    if (state.bitmap) paintTool(pens.active);
  });
}

/** @param {() => void} move Changes the camera. */
export function moveCamera(move) {
  move();
  const heavy =
    view.objects.length > MANY_OUTLINES || camera.imageWidth * camera.imageHeight > MANY_PIXELS;
  if (!heavy) return repaintAll();
  clearTimeout(restTimer);
  restTimer = setTimeout(repaintAll, REST_MILLISECONDS);
  repaint();
}

function repaintAll() {
  clearTimeout(restTimer);
  restTimer = 0;
  Object.assign(stale, { image: true, resting: true });
  repaint();
}

/** Moves the lower layers to where the camera is now. A small copy fills what they do not cover. */
function slide() {
  const place = (/** @type {number} */ scale, /** @type {number} */ x, /** @type {number} */ y) =>
    `matrix(${scale}, 0, 0, ${scale}, ${camera.left - x * scale}, ${camera.top - y * scale})`;
  const sliding = restTimer ? place(camera.scale / painted.scale, painted.left, painted.top) : '';
  for (const { context } of [pens.image, pens.resting]) context.canvas.style.transform = sliding;
  const backdrop = byId('backdrop', HTMLCanvasElement);
  backdrop.hidden = !restTimer;
  backdrop.style.transform = place((camera.scale * camera.imageWidth) / backdrop.width, 0, 0);
}

/** @param {Pen} pen */
function paintImage(pen) {
  [stale.image, painted] = [false, { ...camera }];
  pen.begin();
  const shownWidth = camera.scale * camera.imageWidth * devicePixelRatio;
  const source = state.preview && state.preview.width >= shownWidth ? state.preview : state.bitmap;
  if (source) pen.image(source);
}

function restingObjects() {
  const selected = new Set(view.selection);
  return view.objects.filter((object) => isVisible(object) && !selected.has(object));
}

/** @param {Pen} pen */
function paintResting(pen) {
  stale.resting = false;
  pen.begin();
  if (!state.bitmap) return;
  for (const { box } of isFinished(view.image) ? [] : Object.values(view.image?.regions ?? {})) {
    pen.outline(boxOutline(box), '#86efac', { fill: 0.1, width: 1.5 });
    pen.tag([(box[0] + box[2]) / 2, box[1]], 'Finished');
  }
  const window = [...toImage([0, 0]), ...toImage([camera.width, camera.height])];
  const inSight = restingObjects().filter(({ outline }) => boxesMeet(shapeOf(outline).box, window));
  // In a crowd, bold lines would hide the image; thin ones also paint several times faster.
  const thin = inSight.length > MANY_OUTLINES ? { width: 1 } : {};
  for (const object of inSight) {
    const { colour } = classOf(object.classId);
    const faint = object.proposal || object.annotation?.crowd;
    const style = { fill: state.fill * (faint ? 0.35 : 1), dashed: Boolean(object.proposal) };
    pen.outline(object.outline, colour, { ...style, width: object.proposal ? 2.5 : 2, ...thin });
    if (state.rays === 'all') {
      const start = object.start ?? innerPoint(object.outline);
      pen.rays(start, object.outline, colour, 0.7);
      pen.dot(start, 3.5, '#fff');
    }
  }
  // Colours alone cannot tell many classes apart; in a crowd, hovering gives the name.
  const named = state.names && inSight.length <= MOST_NAMES && Object.keys(view.classes).length > 1;
  for (const object of named ? inSight : []) pen.name(object);
}
