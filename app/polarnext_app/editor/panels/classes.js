// The list of classes: finding, choosing, adding and filtering.

import { byId, element, iconButton } from '../dom.js';
import { addClass, classNamed } from '../state/classes.js';
import { chooseClass } from '../state/edits.js';
import { toggled } from '../state/selection.js';
import { state, update, view, watch } from '../state/store.js';
import { editClass } from './class-dialog.js';
import { LongList } from './long-list.js';

const field = () => byId('class-name', HTMLInputElement);
/** @type {string[]} The classes whose names hold the field's text, best match first. */
let matches = [];
/** Opened by its key, the field's Enter chooses the best match and does not add a class. */
let finding = false;

export function findClass() {
  finding = true;
  field().focus();
}

export function setUpClassList() {
  const list = new LongList(byId('class-list'), 28, (index) => rowOf(matches[index]));
  const paint = () => {
    const wanted = field().value.trim().normalize().toLowerCase();
    const place = (/** @type {string} */ id) => view.classes[id].name.toLowerCase().indexOf(wanted);
    const length = (/** @type {string} */ id) => (wanted ? view.classes[id].name.length : 0);
    matches = Object.keys(view.classes)
      .filter((id) => place(id) >= 0)
      .sort((a, b) => place(a) - place(b) || length(a) - length(b));
    byId('no-classes').hidden = Object.keys(view.classes).length > 0;
    list.paint(matches.length);
  };
  const leave = () => {
    field().value = '';
    byId('active-layer').focus();
    paint();
    list.reveal(matches.indexOf(state.activeClass ?? ''));
  };
  field().oninput = () => {
    list.scroller.scrollTop = 0;
    paint();
  };
  field().onkeydown = ({ key }) => {
    if (key === 'Escape') leave();
  };
  field().onblur = () => {
    finding = false;
  };
  byId('class-form').onsubmit = (event) => {
    event.preventDefault();
    const name = field().value.trim();
    const known = classNamed(name) ?? (finding ? matches[0] : undefined);
    if (name && known) chooseClass(known);
    else if (name && finding) chooseClass(addClass(name));
    else if (name) update({ activeClass: addClass(name) });
    leave();
  };
  watch(() => [view.classes, state.activeClass, state.hiddenClasses], paint);
}

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
function rowOf(id) {
  const [{ name, colour }, hidden] = [view.classes[id], state.hiddenClasses.has(id)];
  const swatch = element('span', { className: 'swatch' });
  swatch.style.color = colour;
  const filter = iconButton(
    hidden ? 'hide on' : 'shown',
    `${hidden ? 'Show' : 'Hide'} ${name}`,
    () => update({ hiddenClasses: toggled(state.hiddenClasses, id) }),
  );
  const number = Object.keys(view.classes).indexOf(id) + 1;
  return element(
    'div',
    { id: `class-${id}`, className: 'row', ariaCurrent: String(id === state.activeClass) },
    swatch,
    element('button', { className: 'name', onclick: () => chooseClass(id) }, name),
    iconButton('rename', `Edit ${name}`, () => editClass(id)),
    filter,
    ...(number <= 9 ? [element('kbd', {}, String(number))] : []),
  );
}
