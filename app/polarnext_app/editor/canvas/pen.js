// How outlines, rays and handles look. Positions are image pixels; sizes are screen pixels.

import { classOf, state } from '../state/store.js';
import { camera, onScreen, toCanvas } from './camera.js';
import { raysTo, rayTips, shapeOf } from './geometry.js';

/** @import { Outline, Point, Shown } from '../types.js' */

const SHADE = 'rgb(0 0 0 / 0.55)';
/** From low to high quality. Lightness rises along it, so it reads without colour vision too. */
export const QUALITY_COLOURS = ['#5b21b6', '#c026d3', '#fb7185', '#fb923c', '#fef08a'];

/** @param {number} share From 0 to 1. */
export function qualityColour(share) {
  const along = share * (QUALITY_COLOURS.length - 1);
  const [below, above] = [Math.floor(along), Math.ceil(along)].map((step) => QUALITY_COLOURS[step]);
  return `color-mix(in srgb, ${below}, ${above} ${(along % 1) * 100}%)`;
}

export class Pen {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  }

  /** Clears the canvas, and takes up the camera's position. */
  begin() {
    const [{ context }, ratio] = [this, devicePixelRatio];
    const [width, height] = [Math.round(camera.width * ratio), Math.round(camera.height * ratio)];
    if (context.canvas.width !== width || context.canvas.height !== height) {
      Object.assign(context.canvas, { width, height });
    }
    context.reset();
    const scale = camera.scale * ratio;
    context.setTransform(scale, 0, 0, scale, camera.left * ratio, camera.top * ratio);
    context.lineJoin = 'round';
  }

  /** @param {ImageBitmap} bitmap */
  image(bitmap) {
    // Far in, people want to see where one pixel ends.
    this.context.imageSmoothingEnabled = camera.scale < 12;
    this.context.imageSmoothingQuality = 'medium';
    this.context.drawImage(bitmap, 0, 0, camera.imageWidth, camera.imageHeight);
  }

  /**
   * @param {Outline} outline
   * @param {string} colour
   * @param {{dashed?: boolean, fill?: number, width?: number}} style
   */
  outline(outline, colour, { dashed = false, fill = 0, width = 2 }) {
    const [{ context }, { path, parts }] = [this, shapeOf(outline)];
    context.fillStyle = colour;
    context.globalAlpha = fill;
    for (const part of fill ? parts : []) context.fill(part, 'evenodd');
    context.globalAlpha = 1;
    this.line(path, colour, width, dashed);
  }

  /**
   * Unless it is thin, with a dark edge, so that it shows on any photo.
   * @param {Path2D} path
   * @param {string} colour
   * @param {number} width
   */
  line(path, colour, width, dashed = false) {
    const { context } = this;
    Object.assign(context, { strokeStyle: SHADE, lineWidth: onScreen(width + 1.2) });
    if (width > 1) context.stroke(path);
    context.setLineDash(dashed ? [onScreen(7), onScreen(5)] : []);
    Object.assign(context, { strokeStyle: colour, lineWidth: onScreen(width) });
    context.stroke(path);
    context.setLineDash([]);
  }

  /**
   * @param {Point} start
   * @param {Outline} outline
   * @param {string} colour
   */
  rays([x, y], outline, colour, opacity = 0.75) {
    const path = new Path2D();
    for (const tip of rayTips({ x, y, rays: raysTo(outline, [x, y], state.rayCount) })) {
      path.moveTo(x, y);
      path.lineTo(...tip);
    }
    const { context } = this;
    for (const [strokeStyle, width] of /** @type {const} */ ([
      ['rgb(0 0 0 / 0.25)', 2],
      [colour, 1],
    ])) {
      Object.assign(context, { strokeStyle, lineWidth: onScreen(width), globalAlpha: opacity });
      context.stroke(path);
    }
    context.globalAlpha = 1;
  }

  /**
   * @param {Point} point
   * @param {number} radius
   * @param {string} fill
   */
  dot([x, y], radius, fill, edge = '#0f172a', edgeWidth = 1.25) {
    const { context } = this;
    context.beginPath();
    context.arc(x, y, onScreen(radius), 0, 2 * Math.PI);
    Object.assign(context, { fillStyle: fill, strokeStyle: edge, lineWidth: onScreen(edgeWidth) });
    context.fill();
    context.stroke();
  }

  /**
   * @param {Point} point
   * @param {string} colour
   * @param {boolean} held
   */
  start(point, colour, held) {
    this.dot(point, held ? 9 : 7.5, '#fff');
    this.dot(point, 3.5, colour);
  }

  /** @param {Point} point */
  cross([x, y]) {
    const arm = onScreen(12);
    const path = new Path2D(
      `M${x - arm} ${y - arm}L${x + arm} ${y + arm}M${x - arm} ${y + arm}L${x + arm} ${y - arm}`,
    );
    this.line(path, '#0f172a', 2.5);
  }

  /** @param {Shown} object */
  name({ classId, outline, proposal }) {
    const [{ name }, [left, top, right]] = [classOf(classId), shapeOf(outline).box];
    this.tag([(left + right) / 2, top], proposal ? `${name} · ${proposal.score.toFixed(2)}` : name);
  }

  /**
   * A label whose lower middle is at the point, kept on the canvas.
   * @param {Point} point
   * @param {string} text
   */
  tag(point, text) {
    const { context } = this;
    context.save();
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.font = '600 12px Inter, system-ui, sans-serif';
    const [[x, y], width] = [toCanvas(point), context.measureText(text).width + 12];
    const left = Math.max(Math.min(x - width / 2, camera.width - width - 2), 2);
    const top = Math.max(y - 26, 2);
    context.fillStyle = 'rgb(15 23 42 / 0.88)';
    context.beginPath();
    context.roundRect(left, top, width, 20, 5);
    context.fill();
    context.fillStyle = '#fff';
    context.fillText(text, left + 6, top + 14);
    context.restore();
  }
}
