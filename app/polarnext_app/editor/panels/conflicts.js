// Showing the two versions of an object, one conflict at a time.

import { onScreen } from '../canvas/camera.js';
import { shapeOf } from '../canvas/geometry.js';
import { repaint } from '../canvas/stage.js';
import { byId } from '../dom.js';
import { openConflicts, settle, setUpConflicts } from '../state/conflicts.js';
import { classOf, view, watch } from '../state/store.js';

/** @import { Pen } from '../canvas/pen.js' */
/** @import { Conflict } from '../state/conflicts.js' */
/** @import { Shown } from '../types.js' */

const [OUR_COLOUR, THEIR_COLOUR] = ['#ffffff', '#fb923c'];

export function setUpConflictChoice() {
  setUpConflicts();
  byId('conflict').style.setProperty('--ours', OUR_COLOUR);
  byId('conflict').style.setProperty('--theirs', THEIR_COLOUR);
  for (const kept of /** @type {const} */ (['ours', 'theirs', 'both'])) {
    byId(`keep-${kept}`).onclick = () => {
      const [conflict] = openConflicts();
      if (conflict) settle(conflict, kept);
    };
  }
  watch(
    () => [view.objects, ...openConflicts().map(({ id }) => id)],
    () => {
      const [conflict, ...rest] = openConflicts();
      byId('conflict').hidden = !conflict;
      repaint();
      if (!conflict) return;
      const more = rest.length ? ` (${rest.length} more)` : '';
      byId('conflict-text').textContent = question(conflict) + more;
      byId('keep-ours').textContent = conflict.ours ? 'Keep mine' : 'Delete it';
      byId('keep-theirs').textContent = conflict.theirs ? "Keep the reviewer's" : 'Delete it';
      byId('keep-both').hidden = !(conflict.ours && conflict.theirs);
    },
  );
}

/** @param {Conflict} conflict */
function question({ ours, theirs }) {
  if (!ours) return 'The reviewer edited an object that was deleted here.';
  return theirs
    ? 'Which version is right?'
    : 'The reviewer deleted an object that was edited here.';
}

/** @param {Pen} pen */
export function paintConflict(pen) {
  const [{ ours, theirs } = {}] = openConflicts();
  if (ours) pen.outline(ours.outline, OUR_COLOUR, { width: 3 });
  if (theirs) pen.outline(theirs.outline, THEIR_COLOUR, { width: 3, dashed: true });
  const boxes = [ours, theirs].flatMap((object) => (object ? [shapeOf(object.outline).box] : []));
  const middle = (boxes[0]?.[0] + boxes[0]?.[2]) / 2;
  // One above and one below, since the two may lie exactly on each other.
  if (ours) pen.tag([middle, Math.min(...boxes.map((box) => box[1]))], `Mine: ${summary(ours)}`);
  if (theirs) {
    const bottom = Math.max(...boxes.map((box) => box[3]));
    pen.tag([middle, bottom + onScreen(32)], `Reviewer's: ${summary(theirs)}`);
  }
}

/** @param {Shown} object */
function summary({ classId, annotation }) {
  const attributes = Object.entries(annotation?.attributes ?? {}).map((pair) => pair.join(': '));
  return [classOf(classId).name, ...(annotation?.crowd ? ['crowd'] : []), ...attributes].join(
    ' · ',
  );
}
