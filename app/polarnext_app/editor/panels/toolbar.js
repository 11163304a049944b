// The controls above and below the canvas.

import * as commands from '../commands.js';
import { byId, counted, iconButton } from '../dom.js';
import { done, redo, undone } from '../state/history.js';
import { canReview, finish, reopen, review, skip } from '../state/statuses.js';
import { isFinished, state, update, view, watch } from '../state/store.js';
import { TOOLS } from '../tools/catalogue.js';
import { showHistory } from './history.js';
import { proposalCount } from './objects.js';
import { askWhySentBack } from './review.js';

export function setUpToolbar() {
  for (const [tool, { name, keys }] of Object.entries(TOOLS)) {
    const choice = iconButton(tool, name, () => {});
    Object.assign(choice, { title: `${name} (${keys[0]})` }).dataset.tool = tool;
    byId('tools').append(choice);
  }
  byId('apart').onclick = () => update({ apart: !state.apart });
  watch(
    () => [state.apart],
    () => byId('apart').setAttribute('aria-pressed', String(state.apart)),
  );
  segments('tool', commands.useTool);
  segments('rays', (rays) => update({ rays }));
  button('undo', commands.undoSomething, () => done.length > 0);
  button('redo', redo, () => undone.length > 0);
  button('fit', commands.fitImage, () => Boolean(state.bitmap));
  button('previous', commands.openPrevious, () => Boolean(view.image?.neighbours.previous));
  button('following', commands.openFollowing, () => Boolean(view.image?.neighbours.following));
  button('skip', skip, () => Boolean(view.image));
  button('show-history', showHistory, () => Boolean(view.image));
  button('approve', review, () => view.image?.image.status !== 'approved');
  button('send-back', askWhySentBack, () => true);
  button('reopen', reopen, () => true);
  button('more-like-these', commands.showMoreLikeThese, () => !state.proposing);
  button('finish', finish, () => Boolean(state.bitmap) && !state.proposing);

  const slider = byId('threshold', HTMLInputElement);
  slider.oninput = () => update({ threshold: slider.valueAsNumber });
  watch(
    () => [state.threshold, view.objects, canReview()],
    () => {
      const [finished, proposals] = [isFinished(view.image), proposalCount()];
      const any = Object.keys(state.proposals?.proposals ?? {}).length > 0;
      slider.valueAsNumber = state.threshold;
      slider.disabled = finished || !any;
      byId('threshold-value').textContent = state.threshold.toFixed(2);
      [byId('skip').hidden, byId('reopen').hidden] = [finished, !finished];
      for (const id of ['approve', 'send-back']) byId(id).hidden = !canReview();
      byId('more-like-these').hidden = finished || view.objects.length === proposals;
      const open = view.objects.length ? 'Finish' : 'Finish as empty';
      const label = proposals ? `Accept ${counted(proposals, 'proposal')} and finish` : open;
      byId('finish-label').textContent = finished ? 'Next to do' : label;
    },
  );
}

/**
 * @param {string} id
 * @param {() => unknown} run
 * @param {() => boolean} enabled
 */
function button(id, run, enabled) {
  const control = byId(id, HTMLButtonElement);
  control.onclick = () => run();
  watch(
    () => [enabled()],
    () => control.toggleAttribute('disabled', !enabled()),
  );
}

/**
 * @template {'tool' | 'rays'} Name
 * @param {Name} name
 * @param {(value: (typeof state)[Name]) => void} choose
 */
function segments(name, choose) {
  for (const segment of document.querySelectorAll(`button[data-${name}]`)) {
    const value = /** @type {(typeof state)[Name]} */ (segment.getAttribute(`data-${name}`));
    segment.addEventListener('click', () => choose(value));
    watch(
      () => [state[name]],
      () => segment.setAttribute('aria-pressed', String(state[name] === value)),
    );
  }
}
