// The model's state, and training's progress.

import { byId, counted } from '../dom.js';
import { state, watch } from '../state/store.js';
import { finishedCount } from './images.js';
import { notify } from './notices.js';

/** @type {string | null} The job that this page saw running, and owes an account of. */
let watched = null;

export function setUpModelPanel() {
  watch(
    () => [state.overview],
    () => {
      const { model, job } = state.overview ?? {};
      const running = job?.state === 'running';
      byId('model-name').textContent = model ? `${model.recipe}, version ${model.id}` : '';
      byId('model-text').textContent = describe();
      byId('training-controls').toggleAttribute('data-running', running);
      const bar = byId('training-progress', HTMLProgressElement);
      Object.assign(bar, { hidden: !running, value: job?.progress.fraction ?? 0 });

      if (job?.id === watched && job.state === 'failed') notify(job.account, { failed: true });
      // Its first two lines and its last are always there; any others say what was left out.
      if (job?.id === watched && job.state === 'done')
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
  if (model) {
    const trained = `Trained on ${counted(model.trained_images, 'image')}.`;
    const held = counted(model.held_out_images, 'held-out image');
    const judged =
      model.held_out_ap === null ? '' : ` Mask AP ${model.held_out_ap.toFixed(1)} on ${held}.`;
    const more = finished > model.trained_images + model.held_out_images;
    return trained + judged + (more ? ` Train again to learn from all ${finished}.` : '');
  }
  return finished
    ? `No model yet. Train on your ${counted(finished, 'finished image')} to get proposals.`
    : 'No model yet. Finish a few images, then train to get proposals.';
}
