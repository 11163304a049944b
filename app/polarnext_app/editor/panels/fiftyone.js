// The way from the open image to FiftyOne, and word of the assessment that follows a sync.

import { get, post } from '../api.js';
import { byId } from '../dom.js';
import { imageId } from '../state/edits.js';
import { refresh, settleImage } from '../state/navigation.js';
import { flush } from '../state/outbox.js';
import { state, watch } from '../state/store.js';
import { complain, notify } from './notices.js';

const POLL_MILLISECONDS = 2000;
/** The assessment that this page saw running. */
let awaited = '';

export function setUpFiftyOne() {
  const button = byId('show-in-fiftyone', HTMLButtonElement);
  button.onclick = () => showImage().catch(complain);
  watch(
    () => [state.bitmap],
    () => button.toggleAttribute('disabled', !state.bitmap),
  );
  setInterval(() => followAssessment().catch(() => {}), POLL_MILLISECONDS);
}

async function showImage() {
  const busy = notify(['Starting FiftyOne…'], { busy: true });
  try {
    await settleImage();
    await flush();
    const [link, lines] = await post(`/review/${imageId()}/show`);
    notify(lines, { link });
    window.open(link, '_blank', 'noopener');
    await refresh();
  } finally {
    busy.remove();
  }
}

async function followAssessment() {
  const { id, state: stage, progress, account } = (await get('/review/assessment')) ?? {};
  const banner = byId('assessing');
  banner.hidden = stage !== 'running';
  if (stage === 'running') {
    awaited = id;
    const share = Math.round(progress.fraction * 100);
    banner.textContent = `Assessing for FiftyOne · ${progress.stage}${share ? ` ${share}%` : '…'}`;
  } else if (id === awaited) {
    awaited = '';
    notify(account, { failed: stage === 'failed' });
  }
}
