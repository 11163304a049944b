// Showing the two versions of an object, one conflict at a time.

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
  if (!theirs) return 'The reviewer deleted an object that was edited here.';
  const [mine, reviewed] = [ours, theirs].map(summary);
  if (mine === reviewed) return 'Which outline is right?';
  return `Yours is “${mine}”, and the reviewer's “${reviewed}”.`;
}

/** @param {Pen} pen */
export function paintConflict(pen) {
  const [{ ours, theirs } = {}] = openConflicts();
  if (ours) pen.outline(ours.outline, OUR_COLOUR, { width: 3 });
  if (theirs) pen.outline(theirs.outline, THEIR_COLOUR, { width: 3, dashed: true });
}

/** @param {Shown} object */
function summary({ classId, annotation }) {
  const attributes = Object.entries(annotation?.attributes ?? {}).map((pair) => pair.join(': '));
  return [classOf(classId).name, ...(annotation?.crowd ? ['crowd'] : []), ...attributes].join(', ');
}
