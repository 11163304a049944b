// The open image's annotations and proposals, as a list.

import { useTool } from '../commands.js';
import { byId, counted, element, iconButton } from '../dom.js';
import { accept, remove } from '../state/edits.js';
import { select, toggleHidden, toggleLocked, toggleSelected } from '../state/selection.js';
import {
  classOf,
  isFinished,
  isVisible,
  objectById,
  state,
  update,
  view,
  watch,
} from '../state/store.js';
import { LongList } from './long-list.js';

/** @import { Shown } from '../types.js' */

export const proposalCount = () => view.objects.filter(({ proposal }) => proposal).length;

export function setUpObjectList() {
  const list = new LongList(byId('object-list'), 28, (index) => rowOf(view.objects[index]));
  list.scroller.onpointerleave = () => update({ hovered: null });
  watch(
    () => [
      view.objects,
      view.classes,
      state.selection,
      state.hidden,
      state.hiddenClasses,
      state.locked,
    ],
    () => {
      const [proposals, all] = [proposalCount(), view.objects.length];
      const parts = [
        all > proposals && `${all - proposals} done`,
        proposals && counted(proposals, 'proposal'),
      ];
      byId('object-counts').textContent = parts.filter(Boolean).join(', ');
      const empty = isFinished(view.image)
        ? 'Finished with nothing in it.'
        : 'Nothing outlined here yet.';
      Object.assign(byId('no-objects'), { hidden: all > 0, textContent: empty });
      list.paint(all);
    },
  );
  watch(
    () => [view.selected?.id],
    () => view.selected && list.reveal(view.objects.indexOf(view.selected)),
  );
}

/** @param {Shown} object */
function rowOf(object) {
  const [{ id, proposal, annotation }, { name, colour }] = [object, classOf(object.classId)];
  // A row may outlive the object that it was built from, so it looks up the current one.
  const current = () => [objectById(id) ?? []].flat();
  const swatch = element('span', { className: proposal ? 'swatch proposed' : 'swatch' });
  swatch.style.color = colour;
  const choose = (/** @type {MouseEvent} */ { ctrlKey, metaKey }) => {
    if (state.tool === 'draw') useTool('select');
    (ctrlKey || metaKey ? toggleSelected : select)(id);
  };
  const buttons = [
    state.hidden.has(id) && iconButton('hide on', 'Show', () => toggleHidden([id])),
    state.locked.has(id) && iconButton('lock on', 'Unlock', () => toggleLocked([id])),
    proposal && iconButton('accept', 'Accept', () => accept(current())),
    !state.locked.has(id) &&
      iconButton('remove', proposal ? 'Reject' : 'Delete', () => remove(current())),
  ];
  return element(
    'div',
    {
      id: `object-${id}`,
      className: `row ${proposal ? 'proposal' : 'annotation'} ${isVisible(object) ? '' : 'faded'}`,
      ariaCurrent: String(view.selection.includes(object)),
      onpointerenter: () => update({ hovered: id }),
    },
    swatch,
    element('button', { className: 'name', onclick: choose }, name),
    element(
      'span',
      { className: 'detail' },
      proposal?.score.toFixed(2) ?? (annotation?.crowd ? 'crowd' : ''),
    ),
    ...buttons.flatMap((button) => button || []),
  );
}
