// The editor's side of the Gradio buttons in pages/annotator.py.

import { projectKey } from '../api.js';
import { byId } from '../dom.js';
import { loadProposals, refresh } from '../state/navigation.js';
import { flush } from '../state/outbox.js';
import { settled } from '../state/pending.js';
import { state } from '../state/store.js';
import { setUpDecoding } from './decoding.js';
import { setUpExchange } from './exchange.js';
import { complain, notify } from './notices.js';

/** @import { Outcome } from '../types.js' */

const [THEME_KEY, CARRIED_LINES_KEY] = ['polarnext-theme', 'polarnext-lines'];
/** @type {HTMLElement[]} */
const busyNotices = [];

export function setUpProjectActions() {
  Object.assign(window, { polarnext: { beforeAction, afterAction } });
  setUpExchange(saveEdits);
  setUpDecoding(saveEdits);
  const carried = sessionStorage.getItem(CARRIED_LINES_KEY);
  if (carried) notify(carried.split('\n'), { brief: false });
  sessionStorage.removeItem(CARRIED_LINES_KEY);

  const form = byId('folder-form');
  byId('open-folder')?.addEventListener('click', () => {
    if (form.toggleAttribute('data-open')) form.querySelector('input')?.focus();
  });
  form.addEventListener(
    'keydown',
    ({ key }) => key === 'Escape' && form.removeAttribute('data-open'),
  );

  const progress = byId('progress-page');
  byId('show-progress').addEventListener('click', () =>
    progress.toggleAttribute('data-open', true),
  );
  byId('close-progress').onclick = () => progress.removeAttribute('data-open');
  addEventListener(
    'keydown',
    ({ key }) => key === 'Escape' && progress.removeAttribute('data-open'),
  );

  const chosen = localStorage.getItem(THEME_KEY);
  if (chosen) document.body.classList.toggle('dark', chosen === 'dark');
  byId('toggle-theme').onclick = () =>
    localStorage.setItem(THEME_KEY, document.body.classList.toggle('dark') ? 'dark' : 'light');
}

/**
 * Returns the project's key, or none while edits are unsaved: an export must not miss them.
 * @param {string} busyText
 */
async function beforeAction(busyText) {
  if (busyText) busyNotices.push(notify([busyText], { busy: true }));
  await Promise.race([settled(), new Promise((resolve) => setTimeout(resolve, 2000))]);
  await flush();
  return state.outbox.length || state.asking ? '' : projectKey;
}

async function saveEdits() {
  if (!(await beforeAction(''))) throw new Error('Some edits are not saved yet; try again soon.');
}

/** @param {Outcome | null} outcome */
async function afterAction(outcome) {
  for (const notice of busyNotices.splice(0)) notice.remove();
  if (!outcome) return;
  if (outcome.project) {
    sessionStorage.setItem(CARRIED_LINES_KEY, outcome.lines.join('\n'));
    location.search = `?project=${outcome.project}`;
    return;
  }
  if (outcome.lines.length) notify(outcome.lines, outcome);
  if (outcome.link) window.open(outcome.link, '_blank', 'noopener');
  await refresh().catch(complain);
  if (outcome.proposals) loadProposals();
}
