// All objects of a class side by side, to spot the wrong ones and fix them together.

import { addressOf, get } from '../api.js';
import { byId, element, fillChoices } from '../dom.js';
import { perform } from '../state/history.js';
import { openImage } from '../state/navigation.js';
import { flush } from '../state/outbox.js';
import { state, update, view } from '../state/store.js';
import { complain } from './notices.js';

/** @import { Annotation } from '../types.js' */
/** @typedef {{id: string, image_id: number, path: string, annotation: Annotation}} Placed */

const PAGE = 60;
let offset = 0;
/** @type {Set<Placed>} */
const chosen = new Set();

const dialog = () => byId('grid-dialog', HTMLDialogElement);
const shownClass = () => byId('grid-class', HTMLSelectElement);
const newClass = () => byId('grid-new-class', HTMLSelectElement);

export function setUpGrid() {
  byId('show-grid').addEventListener('click', showGrid);
  shownClass().onchange = () => load(0);
  byId('grid-previous').onclick = () => load(offset - PAGE);
  byId('grid-following').onclick = () => load(offset + PAGE);
  byId('grid-delete').onclick = () => fix('delete', () => null);
  byId('grid-move').onclick = () =>
    fix('change class', (annotation) => {
      const origin = annotation.origin === 'accepted' ? 'corrected' : annotation.origin;
      return { ...annotation, origin, class_id: newClass().value };
    });
}

export function showGrid() {
  dialog().showModal();
  load(0, state.activeClass ?? '');
}

/** @param {number} wanted */
async function load(wanted, classId = shownClass().value) {
  try {
    await flush();
    /** @type {Record<string, number>} */
    const counts = await get('/class-counts');
    const [classes, total] = [Object.entries(view.classes), counts[classId] ?? 0];
    fillChoices(
      shownClass(),
      classes.map(([id, { name }]) => [id, `${name} (${counts[id] ?? 0})`]),
    );
    fillChoices(
      newClass(),
      classes.filter(([id]) => id !== classId).map(([id, { name }]) => [id, name]),
    );
    shownClass().value = classId;
    offset = Math.max(Math.min(wanted, Math.floor((total - 1) / PAGE) * PAGE), 0);
    /** @type {Placed[]} */
    const objects = total
      ? await get(`/classes/${classId}/annotations?offset=${offset}&limit=${PAGE}`)
      : [];
    chosen.clear();
    byId('grid-cells').replaceChildren(...objects.map(cellOf));
    byId('grid-place').textContent = total
      ? `${offset + 1}–${offset + objects.length} of ${total}`
      : 'No objects';
    byId('grid-previous', HTMLButtonElement).disabled = offset === 0;
    byId('grid-following', HTMLButtonElement).disabled = offset + PAGE >= total;
    showChoice();
  } catch (error) {
    dialog().close();
    complain(error);
  }
}

/** @param {Placed} object */
function cellOf(object) {
  const { id, image_id, path } = object;
  const box = element('input', { type: 'checkbox', ariaLabel: `Choose the object in ${path}` });
  box.onchange = () => {
    chosen[box.checked ? 'add' : 'delete'](object);
    showChoice();
  };
  const src = addressOf(`/images/${image_id}/annotations/${id}/picture`);
  const onclick = async () => {
    dialog().close();
    await openImage(image_id);
    update({ tool: 'select', selection: [id] });
  };
  return element(
    'figure',
    {},
    element('label', {}, element('img', { src, alt: '', loading: 'lazy' }), box),
    element('button', { title: `Open ${path}`, onclick }, path),
  );
}

function showChoice() {
  byId('grid-chosen').textContent = chosen.size ? `${chosen.size} chosen` : 'Click the wrong ones';
  byId('grid-delete', HTMLButtonElement).disabled = !chosen.size;
  byId('grid-move', HTMLButtonElement).disabled = !chosen.size || !newClass().value;
}

/**
 * @param {string} kind
 * @param {(annotation: Annotation) => Annotation | null} change
 */
async function fix(kind, change) {
  perform(
    kind,
    [...chosen].map(({ id, image_id, annotation: before }) => ({
      entity: 'annotation',
      id,
      image_id,
      before,
      after: change(before),
    })),
  );
  await flush();
  // What the page has to ask about the edit lies behind this dialog.
  if (state.outbox.length) dialog().close();
  else load(offset);
}
