// The editor's side of the Gradio buttons in pages/annotator.py.

import { addressOf, projectKey } from '../api.js';
import { byId, element } from '../dom.js';
import { loadProposals, refresh } from '../state/navigation.js';
import { flush } from '../state/outbox.js';
import { settled } from '../state/pending.js';
import { state } from '../state/store.js';
import { complain, notify } from './notices.js';

/** @import { Outcome } from '../types.js' */

const [THEME_KEY, CARRIED_LINES_KEY] = ['polarnext-theme', 'polarnext-lines'];
/** @type {HTMLElement[]} */
const busyNotices = [];

export function setUpProjectActions() {
  Object.assign(window, { polarnext: { beforeAction, afterAction } });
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
  if (outcome.download) element('a', { href: addressOf('/export'), download: '' }).click();
  if (outcome.link) window.open(outcome.link, '_blank', 'noopener');
  await refresh().catch(complain);
  if (outcome.proposals) loadProposals();
}
