// Which part of the image is on screen.

/** @import { Point } from '../types.js' */

const MARGIN = 16;
const LARGEST_SCALE = 64;
// Closer than this, a small object is only a blur.
const FRAMING_SCALE = 10;

export const camera = {
  /** Screen pixels to one image pixel. */
  scale: 1,
  /** Where the image's top-left corner is on the canvas. */
  left: 0,
  top: 0,
  /** The canvas's size, and the image's. */
  width: 0,
  height: 0,
  imageWidth: 1,
  imageHeight: 1,
  /** Until someone pans or zooms, the image follows the window's size. */
  fitted: true,
};

function fittingScale() {
  const { width, height, imageWidth, imageHeight } = camera;
  return Math.max(
    Math.min((width - 2 * MARGIN) / imageWidth, (height - 2 * MARGIN) / imageHeight),
    1e-3,
  );
}

export function fit() {
  camera.scale = fittingScale();
  camera.left = (camera.width - camera.imageWidth * camera.scale) / 2;
  camera.top = (camera.height - camera.imageHeight * camera.scale) / 2;
  camera.fitted = true;
}

/**
 * Shows the box with room around it; without one, the whole image.
 * @param {number[] | null} box
 */
export function frame(box) {
  fit();
  if (!box) return;
  const [left, top, right, bottom] = box;
  const scale = 0.55 * Math.min(camera.width / (right - left), camera.height / (bottom - top));
  if (scale <= camera.scale) return;
  camera.scale = Math.min(scale, Math.max(FRAMING_SCALE, camera.scale));
  const [x, y] = toCanvas([(left + right) / 2, (top + bottom) / 2]);
  pan(camera.width / 2 - x, camera.height / 2 - y);
}

/**
 * @param {number} across
 * @param {number} down
 */
export function pan(across, down) {
  Object.assign(camera, { left: camera.left + across, top: camera.top + down, fitted: false });
}

/**
 * Zooms so that what is under `anchor`, a point on the canvas, stays there.
 * @param {number} factor
 * @param {Point} anchor
 */
export function zoom(factor, anchor = [camera.width / 2, camera.height / 2]) {
  const [x, y] = toImage(anchor);
  const [least, most] = [fittingScale() / 2, Math.max(LARGEST_SCALE, fittingScale())];
  camera.scale = Math.min(Math.max(camera.scale * factor, least), most);
  const [movedX, movedY] = toCanvas([x, y]);
  pan(anchor[0] - movedX, anchor[1] - movedY);
}

/** @type {(point: Point) => Point} */
export const toImage = ([x, y]) => [
  (x - camera.left) / camera.scale,
  (y - camera.top) / camera.scale,
];

/** @type {(point: Point) => Point} */
export const toCanvas = ([x, y]) => [x * camera.scale + camera.left, y * camera.scale + camera.top];

/**
 * The nearest point inside the image, to a hundredth of a pixel.
 * @type {(point: Point) => Point}
 */
export const inImage = ([x, y]) => [
  Math.round(Math.min(Math.max(x, 0), camera.imageWidth) * 100) / 100,
  Math.round(Math.min(Math.max(y, 0), camera.imageHeight) * 100) / 100,
];

/**
 * A length on screen, in image pixels.
 * @param {number} screenPixels
 */
export const onScreen = (screenPixels) => screenPixels / camera.scale;
