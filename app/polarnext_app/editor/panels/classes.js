// The list of classes: choosing, adding, renaming and recolouring.

import { byId, element, iconButton, replaceRows } from '../dom.js';
import { addClass, changeClass, chooseClass } from '../state/edits.js';
import { state, update, view, watch } from '../state/store.js';
import { notify } from './notices.js';

export function setUpClassList() {
  const field = byId('class-name', HTMLInputElement);
  byId('class-form').onsubmit = (event) => {
    event.preventDefault();
    if (!field.value.trim()) return;
    update({ activeClass: addClass(field.value.trim()) });
    field.value = '';
    byId('active-layer').focus();
  };
  watch(() => [view.classes, state.activeClass], paint);
}

function paint() {
  const rows = Object.keys(view.classes).map(rowOf);
  const advice = element(
    'p',
    { className: 'advice' },
    'Name what you will outline, such as “car”.',
  );
  replaceRows(byId('class-list'), rows.length ? rows : [advice]);
}

/**
 * @param {string} id
 * @param {number} index
 * @returns {HTMLElement}
 */
function rowOf(id, index) {
  const { name, colour } = view.classes[id];
  const swatch = element('input', {
    type: 'color',
    defaultValue: colour,
    title: `Colour of ${name}`,
  });
  swatch.onchange = () => changeClass(id, { colour: swatch.value });
  const choose = element('button', { className: 'name', onclick: () => chooseClass(id) }, name);
  const key = index < 9 ? [element('kbd', {}, String(index + 1))] : [];
  return element(
    'div',
    { id: `class-${id}`, className: 'row', ariaCurrent: String(id === state.activeClass) },
    swatch,
    choose,
    iconButton('rename', `Rename ${name}`, () => rename(id, choose)),
    ...key,
  );
}

/**
 * @param {string} id
 * @param {HTMLElement} label
 */
function rename(id, label) {
  const { name } = view.classes[id];
  const field = element('input', {
    type: 'text',
    value: name,
    maxLength: 200,
    ariaLabel: 'Class name',
  });
  field.onkeydown = ({ key }) => {
    if (key === 'Escape') field.value = name;
    if (key === 'Escape' || key === 'Enter') byId('active-layer').focus();
  };
  field.onblur = () => {
    const wanted = field.value.trim();
    field.onblur = null;
    field.replaceWith(label);
    if (!wanted || wanted === name) return;
    if (Object.values(view.classes).some((other) => other.name === wanted)) {
      notify([`There is a class called ${wanted} already.`]);
    } else changeClass(id, { name: wanted });
  };
  label.replaceWith(field);
  field.focus();
  field.select();
}
