// Choosing among the project's models, and how it trains new ones.

import { get, post } from '../api.js';
import { byId, counted, element } from '../dom.js';
import { loadProposals, refresh } from '../state/navigation.js';
import { flush } from '../state/outbox.js';
import { state, view } from '../state/store.js';
import { complain } from './notices.js';

/** @import { ModelSummary } from '../types.js' */

const dialog = () => byId('models-dialog', HTMLDialogElement);
const checkbox = (/** @type {string} */ id) => byId(id, HTMLInputElement);

export function setUpModelDialog() {
  byId('show-models').onclick = () => showModels().catch(complain);
  for (const id of ['show-everyday', 'offer-everyday'])
    byId(id).onclick = () => showEveryday().catch(complain);
  byId('learning-form').onchange = () => {
    const automatic = checkbox('automatic-training').checked;
    const approved_only = checkbox('approved-training').checked;
    post('/learning', { automatic, approved_only }).then(refresh).catch(complain);
  };
}

/** @param {ModelSummary} model */
export function describeModel(model) {
  if (!model.polar) return 'Knows everyday objects, and has learnt nothing from you.';
  const held = counted(model.held_out_images, 'held-out image');
  const judged =
    model.held_out_ap === null ? '' : ` Mask AP ${model.held_out_ap.toFixed(1)} on ${held}.`;
  const recipe = model.recipe === 'quick' ? '' : ` with ${model.recipe}`;
  const source = model.trained_images
    ? `on ${counted(model.trained_images, 'image')}`
    : 'elsewhere';
  return `Trained ${source}${recipe}.${judged}`;
}

async function showModels() {
  /** @type {ModelSummary[]} */
  const models = await get('/models');
  const rows = models.reverse().map((model) => {
    const inUse = model.id === state.overview?.model?.id;
    const onclick = () => change(dialog(), '/models/choice', { model_id: model.id });
    return element(
      'li',
      {},
      element('b', {}, `Version ${model.id}`),
      element('span', {}, describeModel(model)),
      element(
        'button',
        { type: 'button', className: 'plain', disabled: inUse, onclick },
        inUse ? 'In use' : 'Use',
      ),
    );
  });
  byId('model-list').replaceChildren(...rows);
  checkbox('automatic-training').checked = state.overview?.learning.automatic ?? true;
  checkbox('approved-training').checked = state.overview?.learning.approved_only ?? false;
  dialog().showModal();
}

async function showEveryday() {
  const [everyday, start] = [
    byId('everyday-dialog', HTMLDialogElement),
    byId('use-everyday', HTMLButtonElement),
  ];
  const classes = Object.entries(view.classes);
  const matches = byId('everyday-matches');
  matches.replaceChildren(
    classes.length ? 'Fetching its classes…' : 'Add your classes first, on the right.',
  );
  start.disabled = true;
  dialog().close();
  everyday.showModal();
  if (!classes.length) return;
  /** @type {string[]} */
  const names = await get('/everyday').catch((error) => {
    everyday.close();
    throw error;
  });
  const choices = classes.map(([, { name }]) => {
    const same = (/** @type {string} */ known) => [known, `${known}s`].includes(name.toLowerCase());
    const options = names.map((known) => new Option(known, known, false, same(known)));
    return element('select', {}, new Option('None', ''), ...options);
  });
  const matched = () =>
    choices.flatMap(({ value }, at) => (value ? [[value, classes[at][0]]] : []));
  // The model tells its classes apart, not ours: two of ours cannot share one.
  matches.onchange = () => {
    const chosen = matched().map(([known]) => known);
    start.disabled = !chosen.length || new Set(chosen).size < chosen.length;
  };
  matches.replaceChildren(
    ...classes.map(([, { name }], at) =>
      element('label', { className: 'choice' }, element('span', {}, name), choices[at]),
    ),
  );
  matches.dispatchEvent(new Event('change'));
  start.onclick = () => change(everyday, '/everyday', Object.fromEntries(matched()));
}

/**
 * Makes another model the one that proposes, and shows its proposals.
 * @param {HTMLDialogElement} from
 * @param {string} path
 * @param {object} body
 */
function change(from, path, body) {
  from.close();
  flush()
    .then(() => post(path, body))
    .then(refresh)
    .then(loadProposals)
    .catch(complain);
}
