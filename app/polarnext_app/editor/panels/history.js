// Who changed what on the open image, and going back to any earlier state.

import { get } from '../api.js';
import { byId, element } from '../dom.js';
import { perform } from '../state/history.js';
import { flush } from '../state/outbox.js';
import { classOf, view } from '../state/store.js';
import { complain } from './notices.js';

/** @import { Change } from '../types.js' */
/** @typedef {{revision: number, kind: string, author: string, time: string, changes: Change[]}} Entry */

export async function showHistory() {
  if (!view.image) return;
  const path = `/images/${view.image.image.id}`;
  await flush();
  /** @type {Entry[] | undefined} */
  const entries = await get(`${path}/history`).catch(complain);
  if (!entries) return;
  const dialog = byId('history-dialog', HTMLDialogElement);
  const restoreButton = (/** @type {number} */ revision) => {
    const onclick = async () => {
      dialog.close();
      perform(
        'restore',
        (await get(`${path}/restoration?revision=${revision}`).catch(complain)) ?? [],
      );
    };
    const isNow = revision === (entries.at(-1)?.revision ?? 0);
    return isNow ? 'Now' : element('button', { className: 'plain', onclick }, 'Restore');
  };
  const rows = entries.toReversed().map(({ revision, kind, author, time, changes }) => {
    const when = new Date(`${time.replace(' ', 'T')}Z`).toLocaleString([], {
      dateStyle: 'medium',
      timeStyle: 'short',
    });
    return [when, author, kind, describe(changes), restoreButton(revision)];
  });
  byId('history-rows').replaceChildren(
    ...[...rows, ['', '', '', 'Before any edit', restoreButton(0)]].map((cells) =>
      element('tr', {}, ...cells.map((cell) => element('td', {}, cell))),
    ),
  );
  dialog.showModal();
}

/** @param {Change[]} changes */
function describe(changes) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const change of changes) {
    const text = describeOne(change);
    counts.set(text, (counts.get(text) ?? 0) + 1);
  }
  return [...counts].map(([text, count]) => (count > 1 ? `${text} ×${count}` : text)).join(', ');
}

/** @param {Change} change */
function describeOne(change) {
  if (change.entity === 'status')
    return change.comment ? `${change.after}: ${change.comment}` : change.after;
  if (change.entity === 'region') return `${change.after ? 'finished' : 'reopened'} a rectangle`;
  if (change.entity !== 'annotation')
    return change.after ? 'rejected a proposal' : 'undid a rejection';
  const [before, after] = [change.before, change.after].map(
    (annotation) => annotation && (classOf(annotation.class_id).name || 'an object'),
  );
  if (!before || !after) return after ? `added ${after}` : `deleted ${before}`;
  return before === after ? `changed ${after}` : `${before} → ${after}`;
}
