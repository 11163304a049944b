// The model's state, and training's progress.

import { byId, counted } from '../dom.js';
import { state, watch } from '../state/store.js';
import { finishedCount } from './images.js';
import { describeModel, setUpModelDialog } from './model-dialog.js';
import { notify } from './notices.js';

/** @type {string | null} The job that this page saw running, and owes an account of. */
let watched = null;

export function setUpModelPanel() {
  setUpModelDialog();
  watch(
    () => [state.overview],
    () => {
      const { model, job } = state.overview ?? {};
      const running = job?.state === 'running';
      byId('model-name').textContent = model ? `${model.recipe}, version ${model.id}` : '';
      byId('model-text').textContent = describe();
      byId('offer-everyday').hidden = Boolean(model) || running;
      byId('training-controls').toggleAttribute('data-running', running);
      const bar = byId('training-progress', HTMLProgressElement);
      Object.assign(bar, { hidden: !running, value: job?.progress.fraction ?? 0 });

      if (job?.id === watched && job.state === 'failed') notify(job.account, { failed: true });
      // A run that started by itself interrupts nobody, unless it has more to say than its figures.
      const usual = job?.automatic ? 2 : 3;
      if (
        job?.id === watched &&
        job.state === 'done' &&
        (!job.automatic || job.account.length > usual)
      )
        notify(job.account, { brief: job.account.length <= 3 });
      watched = running ? job.id : null;
    },
  );
}

function describe() {
  const [{ model, job }, finished] = [
    state.overview ?? { model: null, job: null },
    finishedCount(),
  ];
  if (job?.state === 'running') {
    const { stage, seconds_left } = job.progress;
    const left = seconds_left === null ? '…' : `, ${Math.ceil(seconds_left)} s left.`;
    return `${stage}${left} You can keep working.`;
  }
  const automatic = state.overview?.learning.automatic;
  if (model) {
    const more = finished > model.trained_images + model.held_out_images && !automatic;
    return describeModel(model) + (more ? ` Train again to learn from all ${finished}.` : '');
  }
  if (finished)
    return `No model yet. Train on your ${counted(finished, 'finished image')} to get proposals.`;
  return `No model yet. ${automatic ? 'Finish an image, and one trains by itself.' : 'Finish a few images, then train to get proposals.'}`;
}
