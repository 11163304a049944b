// One class's name, colour and attributes, and merging or deleting it.

import { get } from '../api.js';
import { byId, counted, element, fillChoices, iconButton } from '../dom.js';
import { changeClass, classNamed } from '../state/classes.js';
import { perform } from '../state/history.js';
import { loadProposals } from '../state/navigation.js';
import { flush } from '../state/outbox.js';
import { view } from '../state/store.js';
import { complain } from './notices.js';

/** @import { Attribute, Change } from '../types.js' */

/** @param {string} id */
export function editClass(id) {
  const [dialog, { name, colour, attributes }] = [
    byId('class-dialog', HTMLDialogElement),
    view.classes[id],
  ];
  const [nameField, colourField] = ['edited-name', 'edited-colour'].map((key) =>
    byId(key, HTMLInputElement),
  );
  [nameField.value, colourField.value] = [name, colour];
  nameField.oninput = () => {
    const taken = (classNamed(nameField.value.trim()) ?? id) !== id;
    nameField.setCustomValidity(taken ? 'Another class has this name; merge the two instead.' : '');
  };
  nameField.setCustomValidity('');
  const rows = byId('attribute-rows');
  rows.replaceChildren(...attributes.map(attributeRow));
  byId('add-attribute').onclick = () => {
    rows.append(attributeRow({ name: '', kind: 'checkbox', choices: [] }));
    rows.lastElementChild?.querySelector('input')?.focus();
  };
  byId('class-settings').onsubmit = () => {
    const edited = [...rows.children].map(readAttribute);
    changeClass(id, {
      name: nameField.value.trim().normalize(),
      colour: colourField.value,
      attributes: edited,
    });
  };

  const heir = byId('class-heir', HTMLSelectElement);
  const others = Object.entries(view.classes).filter(([other]) => other !== id);
  fillChoices(heir, [
    ['', 'Delete it and its objects'],
    ...others.map(([key, other]) => [key, `Merge it into ${other.name}`]),
  ]);
  heir.value = '';
  heir.onchange = () => offerRemoval(id, heir.value);
  offerRemoval(id, '');
  dialog.showModal();
  nameField.select();
}

/**
 * Says on the button what it would touch.
 * @param {string} id
 * @param {string} into
 */
async function offerRemoval(id, into) {
  const button = byId('remove-class', HTMLButtonElement);
  const offer = `${id} ${into}`;
  Object.assign(button, { disabled: true, value: offer, textContent: 'Counting…' });
  await flush();
  /** @type {Change[] | undefined} */
  const changes = await get(`/classes/${id}/removal?into=${into}`).catch(complain);
  if (!changes || button.value !== offer) return;
  const images = new Set(changes.map(({ image_id }) => image_id)).size - 1;
  const touched = `${counted(changes.length - 1, 'object')} on ${counted(images, 'image')}`;
  Object.assign(button, {
    disabled: false,
    textContent: `${into ? 'Merge' : 'Delete'} ${touched}`,
  });
  button.onclick = async () => {
    byId('class-dialog', HTMLDialogElement).close();
    perform(into ? 'merge class' : 'delete class', changes);
    await flush();
    loadProposals();
  };
}

/** @param {Attribute} attribute */
function attributeRow({ name, kind, choices }) {
  const kinds = element('select', { ariaLabel: 'Kind of attribute' });
  fillChoices(kinds, [
    ['checkbox', 'Checkbox'],
    ['choice', 'Choice'],
    ['text', 'Text'],
  ]);
  kinds.value = kind;
  const label = 'Choices, with commas between';
  const options = element('input', {
    type: 'text',
    value: choices.join(', '),
    placeholder: label,
    ariaLabel: label,
  });
  kinds.onchange = () => Object.assign(options, { hidden: kinds.value !== 'choice' });
  options.hidden = kind !== 'choice';
  const field = element('input', {
    type: 'text',
    value: name,
    ariaLabel: 'Attribute name',
    placeholder: 'Name',
  });
  Object.assign(field, { required: true, pattern: '.*\\S.*', maxLength: 200 });
  const row = element('div', { className: 'fields' }, field, kinds, options);
  row.append(iconButton('remove', 'Remove the attribute', () => row.remove()));
  return row;
}

/**
 * @param {Element} row
 * @returns {Attribute}
 */
function readAttribute(row) {
  const [name, options] = [...row.querySelectorAll('input')].map(({ value }) =>
    value.trim().normalize(),
  );
  const kind = /** @type {Attribute['kind']} */ (row.querySelector('select')?.value);
  return { name, kind, choices: kind === 'choice' ? options.split(/\s*,\s*/).filter(Boolean) : [] };
}
