// The dialogs that import and export labels.

import { addressOf, post, request } from '../api.js';
import { byId, counted, element } from '../dom.js';
import { loadProposals, refresh } from '../state/navigation.js';
import { complain, notify } from './notices.js';

/** @typedef {{text: string, option: string, choices: Record<string, string>}} Question */
/** @typedef {{lines: string[], question: Question | null, download: string}} Account */

/** @type {File[]} */
let files = [];

/** @param {() => Promise<void>} saveEdits Fails if some edit cannot be saved. */
export function setUpExchange(saveEdits) {
  for (const kind of ['files', 'folder']) {
    const picker = byId(`label-${kind}`, HTMLInputElement);
    byId(`pick-${kind}`).onclick = () => picker.click();
    picker.onchange = () => {
      choose([...(picker.files ?? [])]);
      picker.value = '';
    };
  }
  byId('import-labels').addEventListener('click', () => offerImport([]));
  byId('export').addEventListener('click', () => show('export'));

  onSubmit('import', saveEdits, async (body) => {
    for (const file of files) body.append('files', file, file.webkitRelativePath || file.name);
    return (await request('/import', { method: 'POST', body })).json();
  });
  onSubmit('export', saveEdits, (form) => post('/exports', Object.fromEntries(form)));
}

/** @param {File[]} chosen */
export function offerImport(chosen) {
  choose(chosen);
  show('import');
}

/** @param {string} name */
function show(name) {
  byId(`${name}-problem`).textContent = '';
  byId(`${name}-dialog`, HTMLDialogElement).showModal();
}

/** @param {File[]} chosen */
function choose(chosen) {
  files = chosen;
  const described = files.length === 1 ? files[0].name : counted(files.length, 'file');
  byId('chosen-labels').textContent = files.length ? described : 'Nothing chosen';
  byId('import-questions').replaceChildren();
  byId('import-problem').textContent = '';
  byId('start-import', HTMLButtonElement).disabled = !files.length;
}

/**
 * The dialog stays open after a problem or a question, with everything as it was filled in.
 * @param {string} name
 * @param {() => Promise<void>} saveEdits
 * @param {(form: FormData) => Promise<Account>} send
 */
function onSubmit(name, saveEdits, send) {
  const [form, dialog] = [
    byId(`${name}-form`, HTMLFormElement),
    byId(`${name}-dialog`, HTMLDialogElement),
  ];
  const [button, problem] = [byId(`start-${name}`, HTMLButtonElement), byId(`${name}-problem`)];
  const label = button.textContent;
  form.onsubmit = async (event) => {
    event.preventDefault();
    Object.assign(button, { disabled: true, textContent: `${label}ing…` });
    problem.textContent = '';
    try {
      await saveEdits();
      const { lines, question, download } = await send(new FormData(form));
      if (question) return ask(question);
      dialog.close();
      notify(lines);
      if (download) element('a', { href: addressOf(download), download: '' }).click();
      await refresh();
      if (!download) loadProposals();
    } catch (error) {
      if (dialog.open) problem.textContent = /** @type {Error} */ (error).message;
      else complain(error);
    } finally {
      Object.assign(button, { disabled: false, textContent: label });
    }
  };
}

/** @param {Question} question */
function ask({ text, option, choices }) {
  const answers = Object.entries(choices).map(([value, meaning]) =>
    element(
      'label',
      {},
      element('input', { type: 'radio', name: option, value, required: true }),
      meaning,
    ),
  );
  byId('import-questions').append(element('fieldset', {}, element('p', {}, text), ...answers));
}
