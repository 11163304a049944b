// Telling people where they stand and what to do next.

import { QUALITY_COLOURS } from '../canvas/pen.js';
import { showNewProposals } from '../commands.js';
import { byId, counted } from '../dom.js';
import { hasNewerModel } from '../state/navigation.js';
import { dropMine, keepMine } from '../state/outbox.js';
import { hasPolarModel, isFinished, state, view, watch } from '../state/store.js';
import { TOOLS } from '../tools/catalogue.js';
import { imageCount } from './images.js';
import { proposalCount } from './objects.js';

export function setUpGuidance() {
  showText('hint', hint);
  showText('project-name', () => state.overview?.name ?? '');
  showText('save-state', () => saveState()[1]);
  showText('empty-title', () =>
    state.unreadable ? 'This image cannot be shown' : 'No images yet',
  );
  showText(
    'empty-advice',
    () => state.unreadable || 'Drop images here, or open a folder that has some.',
  );
  showText('refusal-text', () => `${state.refusal?.message} Your edit is not saved yet.`);
  showWhen('empty-state', () => Boolean(state.unreadable || (state.overview && !imageCount())));
  showText('remark', remark);
  showWhen('remark', () => Boolean(remark()));
  showText('proposing', activity);
  showText('logout-button', () => `Log out ${state.overview?.person.name}`);
  showWhen('logout', () => state.overview?.folder === '');
  showWhen('refusal', () => Boolean(state.refusal));
  showWhen('keep-mine', () => Boolean(state.refusal?.current));
  showWhen('new-proposals', hasNewerModel);
  showWhen('proposing', () => state.proposing || state.preparing || state.asking > 0);
  showWhen(
    'quality-legend',
    () =>
      Boolean(view.selected) &&
      (state.map !== 'none' ||
        (hasPolarModel() && state.rays !== 'none' && state.tool === 'select')),
  );
  watch(
    () => [saveState()[0], state.overview?.folder],
    () => {
      byId('save-state').className = saveState()[0];
      byId('project-name').title = state.overview?.folder ?? '';
    },
  );
  byId('quality-legend').style.setProperty('--scale', QUALITY_COLOURS.join());
  byId('keep-mine').onclick = keepMine;
  byId('drop-mine').onclick = dropMine;
  byId('show-proposals').onclick = showNewProposals;
}

function remark() {
  const { image, company = [] } = view.image ?? {};
  const comment = image?.status === 'rework' && image.comment && `Sent back: ${image.comment}`;
  const others = company.length > 0 && `Also open with ${company.join(' and ')}.`;
  return [comment, others].filter(Boolean).join(' · ');
}

function activity() {
  if (state.waiting) return 'This tool needs the server, and is waiting for it.';
  if (state.preparing) return 'Getting this image ready for clicks…';
  return state.proposing ? 'Looking for objects…' : 'Working…';
}

function saveState() {
  if (!state.outbox.length && state.waiting) return ['unsaved', 'Waiting for the server'];
  if (!state.outbox.length) return ['saved', 'Saved'];
  const edits = counted(state.outbox.length, 'edit');
  if (state.refusal) return ['unsaved', `${edits} not saved`];
  if (state.trouble) return ['unsaved', `${edits} kept in this browser. ${state.trouble}`];
  return ['saving', 'Saving…'];
}

function hint() {
  if (!state.bitmap) return '';
  const hasModel = hasPolarModel();
  if (state.tool !== 'select') return TOOLS[state.tool].hint;
  if (view.selection.length > 1)
    return 'Enter accepts, Delete removes, a digit sets the class, and J joins.';
  if (view.selected?.proposal)
    return 'Enter accepts, Delete rejects. Drag a vertex, or try another starting point.';
  if (view.selected)
    return 'Drag a vertex or an edge; Alt+click deletes a vertex. Digits set the class.';
  if (isFinished(view.image)) return 'This image is finished. You can still correct it.';
  if (proposalCount())
    return `Tab steps through the dashed proposals. ${hasModel ? 'Click' : 'Press N and click'} a missed object to add it.`;
  if (hasModel) return "Click an object for the model's polygon, or press P to draw.";
  if (state.overview?.job?.state === 'running')
    return 'Proposals will be ready when training ends. Meanwhile, N outlines by a click.';
  if (!state.activeClass) return 'Add a class on the right, then press N and click an object.';
  return 'Press N and click each object, or P to draw. Finish once all are outlined.';
}

/**
 * @param {string} id
 * @param {() => string} text
 */
function showText(id, text) {
  watch(
    () => [text()],
    () => byId(id).replaceChildren(text()),
  );
}

/**
 * @param {string} id
 * @param {() => boolean} visible
 */
function showWhen(id, visible) {
  watch(
    () => [visible()],
    () => byId(id).toggleAttribute('hidden', !visible()),
  );
}
