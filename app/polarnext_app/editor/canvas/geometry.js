// The geometry that pointing and dragging need, in image pixels.

/** @import { Outline, Point, StartingPoint } from '../types.js' */
/** @typedef {{part: number, ring: number, index: number}} VertexPlace */
/** @typedef {{path: Path2D, parts: Path2D[], box: number[]}} Shape */

/** @type {WeakMap<Outline, Shape>} Outlines are never changed in place. */
const shapes = new WeakMap();

/** @param {Outline} outline */
export function shapeOf(outline) {
  let shape = shapes.get(outline);
  if (shape) return shape;
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  shape = { path: new Path2D(), parts: outline.map(() => new Path2D()), box };
  for (const { place, from } of edgesOf(outline)) {
    const [path, [x, y]] = [shape.parts[place.part], from];
    if (place.index) path.lineTo(x, y);
    else path.moveTo(x, y);
    if (2 * place.index + 2 === outline[place.part][place.ring].length) path.closePath();
    box.splice(
      0,
      4,
      Math.min(box[0], x),
      Math.min(box[1], y),
      Math.max(box[2], x),
      Math.max(box[3], y),
    );
  }
  for (const part of shape.parts) shape.path.addPath(part);
  shapes.set(outline, shape);
  return shape;
}

/**
 * @param {Outline} outline
 * @returns {Generator<{place: VertexPlace, from: Point, to: Point}>}
 */
export function* edgesOf(outline) {
  for (const [part, rings] of outline.entries()) {
    for (const [ring, values] of rings.entries()) {
      for (let at = 0; at < values.length; at += 2) {
        const next = (at + 2) % values.length;
        const place = { part, ring, index: at / 2 };
        yield { place, from: [values[at], values[at + 1]], to: [values[next], values[next + 1]] };
      }
    }
  }
}

/**
 * @param {Point} a
 * @param {Point} b
 */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** @param {Point[]} points */
export function pathThrough(points) {
  const path = new Path2D();
  for (const point of points) path.lineTo(...point);
  return path;
}

/** @param {Outline} outline */
export const vertexCount = (outline) =>
  outline.flat().reduce((sum, ring) => sum + ring.length / 2, 0);

/**
 * Left, top, right and bottom of them all.
 * @param {Outline[]} outlines
 */
export const boxOf = (outlines) =>
  outlines
    .map((outline) => shapeOf(outline).box)
    .reduce((all, box) => all.map((side, at) => (at < 2 ? Math.min : Math.max)(side, box[at])));

/**
 * @param {number[]} a
 * @param {number[]} b
 */
export const boxesMeet = (a, b, margin = 0) =>
  a[0] <= b[2] + margin && b[0] <= a[2] + margin && a[1] <= b[3] + margin && b[1] <= a[3] + margin;

/**
 * The shift, changed as little as keeps the box inside an image of this size, if it fits.
 * @type {(box: number[], shift: Point, size: Point) => Point}
 */
export function shiftWithin(box, shift, size) {
  const [x, y] = [0, 1].map((axis) =>
    Math.max(Math.min(shift[axis], size[axis] - box[axis + 2]), -box[axis]),
  );
  return [x, y];
}

/**
 * @param {Outline} outline
 * @param {(vertex: Point, place: VertexPlace) => Point} move
 */
export function mapVertices(outline, move) {
  /** @type {Outline} */
  const result = outline.map((part) => part.map(() => []));
  for (const { place, from } of edgesOf(outline))
    result[place.part][place.ring].push(...move(from, place));
  return result;
}

/**
 * @param {Outline} outline
 * @param {Point} shift
 * @param {(place: VertexPlace) => boolean} moves
 */
export function shifted(outline, [across, down], moves = () => true) {
  const round = (/** @type {number} */ value) => Math.round(value * 100) / 100;
  return mapVertices(outline, ([x, y], place) =>
    moves(place) ? [round(x + across), round(y + down)] : [x, y],
  );
}

/** @param {Outline} outline */
export function boxArea(outline) {
  const [left, top, right, bottom] = shapeOf(outline).box;
  return (right - left) * (bottom - top);
}

/**
 * @param {Outline} outline
 * @param {Point} point
 */
export function contains(outline, [x, y]) {
  const [left, top, right, bottom] = shapeOf(outline).box;
  if (x < left || x > right || y < top || y > bottom) return false;
  return outline.some((part) => crossingsAt([part], y).filter((at) => at < x).length % 2);
}

/**
 * A point well inside, for outlines that no model gave a starting point.
 * @param {Outline} outline
 * @returns {Point}
 */
export function innerPoint(outline) {
  const [largest] = outline.map((part) => [part]).sort((a, b) => boxArea(b) - boxArea(a));
  const [left, top, , bottom] = shapeOf(largest).box;
  const y = (top + bottom) / 2;
  const crossings = crossingsAt(largest, y);
  let [x, widest] = [left, 0];
  for (let at = 0; at + 1 < crossings.length; at += 2) {
    const width = crossings[at + 1] - crossings[at];
    if (width > widest) [x, widest] = [crossings[at] + width / 2, width];
  }
  return [x, y];
}

/**
 * Each ray's length from the point to its farthest crossing with the outline.
 * @param {Outline} outline
 * @param {Point} point
 * @param {number} count
 */
export function raysTo(outline, [x, y], count) {
  const edges = [...edgesOf(outline)];
  return Array.from({ length: count }, (_, ray) => {
    const [cos, sin] = direction(ray, count);
    let farthest = 0;
    for (const { from, to } of edges) {
      const [first, second] = [from, to].map((end) => cos * (end[1] - y) - sin * (end[0] - x));
      if (first > 0 === second > 0) continue;
      const [hitX, hitY] = between(from, to, first / (first - second));
      farthest = Math.max(farthest, cos * (hitX - x) + sin * (hitY - y));
    }
    return farthest;
  });
}

/**
 * @param {Pick<StartingPoint, 'x' | 'y' | 'rays'>} start
 * @returns {Point[]}
 */
export function rayTips({ x, y, rays }) {
  return rays.map((length, ray) => {
    const [cos, sin] = direction(ray, rays.length);
    return [x + length * cos, y + length * sin];
  });
}

/**
 * The nearest vertex within reach, or else the nearest point on an edge, which is not one yet.
 * @param {Outline} outline
 * @param {Point} point
 * @param {number} reach
 */
export function gripNear(outline, point, reach) {
  /** @type {{place: VertexPlace, at: Point, isVertex: boolean} | null} */
  let grip = null;
  let nearest = Infinity;
  for (const { place, from, to } of edgesOf(outline)) {
    const [across, down] = [to[0] - from[0], to[1] - from[1]];
    const along =
      ((point[0] - from[0]) * across + (point[1] - from[1]) * down) / (across ** 2 + down ** 2);
    const foot = between(from, to, Math.min(Math.max(along, 0), 1));
    for (const [at, isVertex] of /** @type {const} */ ([
      [from, true],
      [foot, false],
    ])) {
      const gap = distance(at, point);
      const rank = isVertex ? gap : gap + reach;
      if (gap > reach || !(rank < nearest)) continue;
      nearest = rank;
      grip = { place: isVertex ? place : { ...place, index: place.index + 1 }, at, isVertex };
    }
  }
  return grip;
}

/**
 * A copy with `count` vertices at the place replaced by `points`. A ring that is left with fewer
 * than three goes, and an outer ring takes its holes along.
 * @param {Outline} outline
 * @param {VertexPlace} place
 * @param {number} count
 * @param {Point[]} points
 * @returns {Outline}
 */
export function spliced(outline, { part, ring, index }, count, ...points) {
  const values = outline[part][ring].toSpliced(2 * index, 2 * count, ...points.flat());
  if (values.length >= 6) return outline.with(part, outline[part].with(ring, values));
  return ring ? outline.with(part, outline[part].toSpliced(ring, 1)) : outline.toSpliced(part, 1);
}

/**
 * Where the outline crosses the height `y`, from left to right.
 * @param {Outline} outline
 * @param {number} y
 */
function crossingsAt(outline, y) {
  return [...edgesOf(outline)]
    .filter(({ from, to }) => from[1] > y !== to[1] > y)
    .map(({ from, to }) => between(from, to, (y - from[1]) / (to[1] - from[1]))[0])
    .sort((a, b) => a - b);
}

/**
 * @param {Point} from
 * @param {Point} to
 * @param {number} share
 * @returns {Point}
 */
function between(from, to, share) {
  return [from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1])];
}

/**
 * @param {number} ray
 * @param {number} count
 */
function direction(ray, count) {
  const angle = (2 * Math.PI * ray) / count;
  return [Math.cos(angle), Math.sin(angle)];
}

/** @type {(box: number[]) => Outline} */
export const boxOutline = ([left, top, right, bottom]) => [
  [[left, top, right, top, right, bottom, left, bottom]],
];

/**
 * @param {number[]} box
 * @param {Outline} outline
 */
export function centredIn(box, outline) {
  const [left, top, right, bottom] = shapeOf(outline).box;
  const centre = [(left + right) / 2, (top + bottom) / 2];
  return boxesMeet(box, [...centre, ...centre]);
}
