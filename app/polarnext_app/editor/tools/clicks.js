// Outlines from clicks and boxes, through SAM, with a preview under the cursor.

import { post } from '../api.js';
import { camera, inImage, toImage } from '../canvas/camera.js';
import { boxesMeet, contains, distance } from '../canvas/geometry.js';
import { repaint } from '../canvas/stage.js';
import { complain, notify } from '../panels/notices.js';
import { addition, amend, imageId } from '../state/edits.js';
import { perform } from '../state/history.js';
import { inTurn } from '../state/pending.js';
import { select } from '../state/selection.js';
import { tidy, withOutline } from '../state/shaping.js';
import { classOf, objectById, state, update, view, watch } from '../state/store.js';
import { dragBox, paintBox } from './boxes.js';
import { objectAt } from './hits.js';
import { paintSelection } from './previews.js';

/** @import { Outline, Point } from '../types.js' */
/** @import { Tool } from '../canvas/pointer.js' */

// SAM looks at what is in sight, once that is less than this share of the image's longer side.
const ZOOMED_IN = 0.55;
// Each window costs a second, so one serves until what is in sight is this share of it.
const OUTGROWN = 0.5;
const LEAST_WINDOW = 64;

/** @type {number[] | null} Left, top, right and bottom; null for the whole image. */
let lookedAt = null;
/** @type {Point | null} Where a click would start a new object. */
let cursor = null;
/** @type {{at: Point, outline: Outline | null} | null} */
let preview = null;
let previewing = false;
/** Whether SAM is ready for the open image. */
let ready = false;

export function setUpClicks() {
  watch(
    () => [state.tool === 'click', state.bitmap],
    async () => {
      const { bitmap } = state;
      [lookedAt, preview, ready] = [null, null, false];
      update({ preparing: state.tool === 'click' && Boolean(bitmap) });
      if (!state.preparing) return;
      const upcoming = view.image?.neighbours.to_do;
      const prepared = post(`/images/${imageId()}/sam/prepare`, { upcoming });
      const succeeded = await prepared.then(() => true, complain);
      if (state.bitmap !== bitmap) return;
      ready = succeeded === true;
      update({ preparing: false });
      followCursor();
    },
  );
}

/** @type {Tool} */
export const clickTool = {
  hover(point) {
    const onImage = point && distance(point, inImage(point)) < 0.01;
    const other = point && otherObjectAt(point);
    cursor = onImage && !other ? inImage(point) : null;
    followCursor();
    return other ? 'pointer' : 'crosshair';
  },

  click(point, event) {
    if (distance(point, inImage(point)) > 0.01) return select();
    if (event.shiftKey || event.altKey) return correct(inImage(point), false);
    if (event.ctrlKey || event.metaKey) return correct(inImage(point), true);
    const other = otherObjectAt(point);
    if (other) select(other.id);
    else add([inImage(point)]);
  },

  rightClick: (point) => correct(inImage(point), false),

  grab: (from, event) =>
    dragBox(
      from,
      (box) => add([box.slice(0, 2), box.slice(2)]),
      () => clickTool.click(from, event),
    ),

  paint(pen) {
    paintSelection(pen);
    const onSelection = cursor && view.selected && contains(view.selected.outline, cursor);
    if (paintBox(pen) || !cursor || onSelection || !preview?.outline) return;
    pen.outline(preview.outline, classOf(state.activeClass ?? '').colour, {
      fill: 0.3,
      width: 1.25,
    });
  },
};

/**
 * A click selects it. A click in the selected object outlines something nested in that.
 * @param {Point} point
 */
function otherObjectAt(point) {
  const object = objectAt(point, 0);
  return object && !view.selection.includes(object) ? object : undefined;
}

/** One question at a time, always about where the cursor is now. */
async function followCursor() {
  if (previewing) return;
  previewing = true;
  while (ready && cursor && preview?.at !== cursor) {
    const [at, { bitmap }] = [cursor, state];
    const outline = await outlineAt([at]).catch(() => null);
    if (state.bitmap === bitmap) preview = { at, outline };
    repaint();
  }
  previewing = false;
}

/** @param {number[][]} points A click, or a box's corners. */
function add(points) {
  const seen = points.length === 1 && String(preview?.at) === String(points[0]) && preview?.outline;
  const [window, class_id] = [windowFor(points), state.activeClass ?? undefined];
  inTurn(async () => {
    const outline = seen || (await outlineAt(points, window));
    if (!outline) return notify(['Nothing stands out there. Try a box, or press P to draw.']);
    const change = addition({ outline, class_id });
    perform('click', [change]);
    select(change.id);
    if (state.apart) tidy(change.id);
  });
}

/**
 * @param {Point} point
 * @param {boolean} adding Whether the piece at the point joins the object, or leaves it.
 */
function correct(point, adding) {
  const window = windowFor([point]);
  inTurn(async () => {
    const inSelected = view.selected && contains(view.selected.outline, point);
    const object = adding || inSelected ? view.selected : objectAt(point, 0);
    if (!object && adding) notify(['Select the object to add to, then Ctrl+click what it lacks.']);
    if (!object) return;
    const question = { window, outline: object.outline, point, add: adding };
    const outline = await post(`/images/${imageId()}/sam/correction`, question);
    const current = objectById(object.id);
    if (!outline || !current) return;
    amend('correct by click', [current], () => withOutline(current, outline));
    select(object.id);
    if (state.apart) tidy(object.id);
  });
}

/**
 * @param {number[][]} points
 * @returns {Promise<Outline | null>}
 */
const outlineAt = (points, window = windowFor(points)) =>
  post(`/images/${imageId()}/sam/outline`, { window, points });

/**
 * Left, top, width and height of what SAM should look at, or null for the whole image.
 * @param {number[][]} points
 */
function windowFor(points) {
  const [left, top] = inImage(toImage([0, 0]));
  const [right, bottom] = inImage(toImage([camera.width, camera.height]));
  const inSight = Math.max(right - left, bottom - top, LEAST_WINDOW);
  if (inSight > ZOOMED_IN * Math.max(camera.imageWidth, camera.imageHeight)) return null;
  const [box, margin] = [lookedAt, inSight / 6];
  const share = box ? inSight / Math.max(box[2] - box[0], box[3] - box[1]) : 0;
  // An object at the edge of the window would be cut, unless the image ends there too.
  const around = points.flatMap(([x, y]) => [
    inImage([x - margin, y - margin]),
    inImage([x + margin, y + margin]),
  ]);
  const serves =
    box &&
    share > OUTGROWN &&
    share <= 1 &&
    around.every((at) => boxesMeet(box, [...at, ...at], 1));
  const wanted = [
    ...inImage([left - margin, top - margin]),
    ...inImage([right + margin, bottom + margin]),
  ];
  lookedAt = serves ? box : wanted.map(Math.round);
  return [lookedAt[0], lookedAt[1], lookedAt[2] - lookedAt[0], lookedAt[3] - lookedAt[1]];
}
