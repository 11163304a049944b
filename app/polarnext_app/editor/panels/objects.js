// The open image's annotations and proposals, as a list.

import { useTool } from '../commands.js';
import { byId, counted, element, iconButton, replaceRows } from '../dom.js';
import { accept, remove } from '../state/edits.js';
import { classOf, isFinished, state, update, view, watch } from '../state/store.js';

/** @import { Shown } from '../types.js' */

export const proposalCount = () => view.objects.filter(({ proposal }) => proposal).length;

export function setUpObjectList() {
  watch(() => [view.objects, view.classes, state.selected], paint);
  watch(
    () => [state.selected],
    () => byId(`object-${state.selected}`)?.scrollIntoView({ block: 'nearest' }),
  );
}

function paint() {
  const [proposals, all] = [proposalCount(), view.objects.length];
  const parts = [
    all > proposals && `${all - proposals} done`,
    proposals && counted(proposals, 'proposal'),
  ];
  byId('object-counts').textContent = parts.filter(Boolean).join(', ');
  const empty = isFinished(view.image)
    ? 'Finished with nothing in it.'
    : 'Nothing outlined here yet.';
  const advice = element('p', { className: 'advice' }, empty);
  replaceRows(byId('object-list'), all ? view.objects.map(rowOf) : [advice]);
}

/** @param {Shown} object */
function rowOf({ id, classId, proposal, annotation }) {
  const { name, colour } = classOf(classId);
  // A row may outlive the object that it was built from, so it looks up the current one.
  const acting = (/** @type {(object: Shown) => void} */ action) => () => {
    const object = view.objects.find((other) => other.id === id);
    if (object) action(object);
  };
  const swatch = element('span', { className: proposal ? 'swatch proposed' : 'swatch' });
  swatch.style.color = colour;
  const select = () => {
    useTool('select');
    update({ selected: id });
  };
  return element(
    'div',
    {
      id: `object-${id}`,
      className: proposal ? 'row proposal' : 'row annotation',
      ariaCurrent: String(id === state.selected),
      onpointerenter: () => update({ hovered: id }),
      onpointerleave: () => update({ hovered: null }),
    },
    swatch,
    element('button', { className: 'name', onclick: select }, name),
    element(
      'span',
      { className: 'detail' },
      proposal?.score.toFixed(2) ?? (annotation?.crowd ? 'crowd' : ''),
    ),
    proposal ? iconButton('accept', 'Accept', acting(accept)) : '',
    iconButton('remove', proposal ? 'Reject' : 'Delete', acting(remove)),
  );
}
