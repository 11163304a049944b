// Telling people where they stand and what to do next.

import { QUALITY_COLOURS } from '../canvas/pen.js';
import { showNewProposals } from '../commands.js';
import { byId, counted } from '../dom.js';
import { hasNewerModel } from '../state/navigation.js';
import { dropMine, keepMine } from '../state/outbox.js';
import { isFinished, state, view, watch } from '../state/store.js';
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
  showWhen('refusal', () => Boolean(state.refusal));
  showWhen('keep-mine', () => Boolean(state.refusal?.current));
  showWhen('new-proposals', hasNewerModel);
  showWhen('proposing', () => state.proposing || state.asking > 0);
  showWhen(
    'quality-legend',
    () => Boolean(view.selected && state.overview?.model) && state.rays !== 'none',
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

function saveState() {
  if (!state.outbox.length) return ['saved', 'Saved'];
  const edits = counted(state.outbox.length, 'edit');
  if (state.refusal) return ['unsaved', `${edits} not saved`];
  if (state.trouble) return ['unsaved', `${edits} kept in this browser. ${state.trouble}`];
  return ['saving', 'Saving…'];
}

function hint() {
  if (!state.bitmap) return '';
  const hasModel = Boolean(state.overview?.model);
  if (state.tool === 'draw')
    return 'Click to place vertices. Enter or the first vertex closes; Esc cancels.';
  if (view.selected?.proposal)
    return 'Enter accepts, Delete rejects. Drag a vertex, or try another starting point.';
  if (view.selected)
    return 'Drag a vertex or an edge; Alt+click deletes a vertex. Digits set the class.';
  if (isFinished(view.image)) return 'This image is finished. You can still correct it.';
  if (proposalCount())
    return 'Dashed outlines are proposals. Click one to check it, or click a missed object.';
  if (hasModel) return "Click an object for the model's polygon, or press P to draw.";
  if (state.overview?.job?.state === 'running')
    return 'Proposals will be ready when training ends. Meanwhile, P draws.';
  if (!state.activeClass) return 'Add a class on the right, then press P to draw.';
  return 'Press P to draw. Finish once every object is outlined.';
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
