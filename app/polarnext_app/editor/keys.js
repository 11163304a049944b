// The keyboard, and the list of keys that `?` shows.

import { cancelDrag } from './canvas/pointer.js';
import * as commands from './commands.js';
import { byId, element } from './dom.js';
import { findClass } from './panels/classes.js';
import { showHistory } from './panels/history.js';
import { showGrid } from './panels/object-grid.js';
import { askWhySentBack } from './panels/review.js';
import { copy, duplicate, paste } from './state/clipboard.js';
import { toggleCrowd } from './state/edits.js';
import { redo } from './state/history.js';
import * as selection from './state/selection.js';
import { joinSelection } from './state/shaping.js';
import { finish, review, skip } from './state/statuses.js';
import { state, update, view, watch } from './state/store.js';
import { TOOLS } from './tools/catalogue.js';
import { nudge } from './tools/vertices.js';

/** @import { Point, ToolName } from './types.js' */

/**
 * Keys, what they do in words, the action, and whether holding the key repeats it. Without an
 * action, the row is only listed. An action that returns false leaves the key to the browser.
 * @typedef {[keys: string[], text: string, run?: (name: string) => unknown, repeats?: true]} Binding
 */

const showKeys = () => byId('keys-dialog', HTMLDialogElement).showModal();
const showBare = (/** @type {boolean} */ bare) =>
  void byId('viewport').classList.toggle('bare', bare);
/** @type {Record<string, Point>} */
const ARROWS = { '←': [-1, 0], '→': [1, 0], '↑': [0, -1], '↓': [0, 1] };
/** @type {Record<string, string>} */
const NAMES = {
  ArrowLeft: '←',
  ArrowRight: '→',
  ArrowUp: '↑',
  ArrowDown: '↓',
  Comma: ',',
  Period: '.',
};

/** @type {Record<string, Binding[]>} */
const GROUPS = {
  Images: [
    [['F', 'Ctrl+Enter'], 'Accept the proposals, finish, go on', finish],
    [['A'], 'Previous image', commands.openPrevious, true],
    [['D'], 'Next image', commands.openFollowing, true],
    [['S'], 'Skip this image', skip],
    [['G'], "Get a newer model's proposals", commands.showNewProposals],
    [['Shift+G'], 'More like these objects', commands.showMoreLikeThese],
    [['Y'], 'Approve', () => review()],
    [['W'], 'Send back with a comment', askWhySentBack],
    [['U'], "This image's history", showHistory],
    [['Z'], 'All objects of a class', showGrid],
    [['/'], 'Search the images', () => byId('image-search').focus()],
    [['Ctrl+Z'], 'Undo', commands.undoSomething, true],
    [['Ctrl+Shift+Z', 'Ctrl+Y'], 'Redo', redo, true],
    [['Ctrl+S'], 'Confirm that all is saved', commands.saveNow],
  ],
  Objects: [
    [
      ['Tab', 'Shift+Tab'],
      'Step through proposals',
      (name) => selection.stepProposal(name === 'Tab' ? 1 : -1),
    ],
    [['Enter'], 'Accept, or close the polygon', commands.confirm],
    [['Delete', 'Backspace'], 'Delete or reject', commands.deleteSomething],
    [['Escape'], 'Cancel, or let go', commands.cancel],
    [['1 … 9'], 'Choose a class'],
    [['C'], 'Find a class', findClass],
    [['Ctrl+A'], 'Select all', selection.selectAll],
    [['Ctrl+C'], 'Copy', () => getSelection()?.isCollapsed !== false && copy()],
    [['Ctrl+V'], 'Paste', paste],
    [['Ctrl+D'], 'Duplicate', duplicate],
    [Object.keys(ARROWS), 'Move by a pixel', (name) => nudge(ARROWS[name]), true],
    [[',', '.'], 'Shrink, grow', (name) => commands.enlarge(name === '.' ? 1 : -1), true],
    [['J'], 'Join', joinSelection],
    [['K'], 'Crowd, or not', toggleCrowd],
    [['H'], 'Hide', () => selection.toggleHidden()],
    [['Shift+H'], 'Show everything', selection.showEverything],
    [['L'], 'Lock', () => selection.toggleLocked()],
  ],
  Tools: [
    ...Object.entries(TOOLS).map(
      /** @returns {Binding} */
      ([tool, { keys, name }]) => [
        keys,
        name,
        () => commands.useTool(/** @type {ToolName} */ (tool)),
      ],
    ),
    [['Shift+O'], "Don't overlap neighbours", () => update({ apart: !state.apart })],
  ],
  View: [
    [['R'], 'Rays: selected, all, none', commands.cycleRays],
    [['M'], 'Map: Polarness, quality, none', commands.cycleMaps],
    [['Q'], 'Hold for the bare image', () => showBare(true)],
    [['0'], 'Fit the image', commands.fitImage],
    [['+', '=', 'Ctrl++', 'Ctrl+='], 'Zoom in', () => commands.zoomBy(1.4), true],
    [['-', 'Ctrl+-'], 'Zoom out', () => commands.zoomBy(1 / 1.4), true],
    [['?'], 'This list', showKeys],
  ],
  Mouse: [
    [['Wheel'], 'Zoom at the cursor'],
    [['Right-drag'], 'Pan, with any tool'],
    [['Click'], 'Select, or outline a missed object'],
    [['Shift+click'], "The model's polygon, anywhere"],
    [['Ctrl+click'], 'Add an object or vertex'],
    [['Shift+drag'], 'Select objects or vertices in a box'],
    [['Alt+drag'], 'Move objects'],
    [['Alt+click'], 'Delete a vertex'],
  ],
};

export function setUpKeys() {
  for (const [title, bindings] of Object.entries(GROUPS)) {
    const rows = bindings.flatMap(([keys, text]) => [
      element(
        'dt',
        {},
        ...keys.slice(0, keys[0] === '+' ? 1 : 4).map((key) => element('kbd', {}, key)),
      ),
      element('dd', {}, text),
    ]);
    byId('keys-list').append(
      element('section', {}, element('h3', {}, title), element('dl', {}, ...rows)),
    );
  }
  byId('show-keys').onclick = showKeys;
  // After using the mouse, keys belong to the editor again, not to the control just used.
  addEventListener('click', (event) => {
    const used = document.activeElement?.matches('button, [type=range], [type=checkbox]');
    if (event.detail && used && !document.activeElement?.closest('dialog'))
      byId('active-layer').focus();
  });
  watch(
    () => [view.image?.image.id],
    () => document.activeElement?.matches('body, button') && byId('active-layer').focus(),
  );
  addEventListener('keydown', onKey);
  addEventListener('keyup', (event) => nameOf(event).endsWith('Q') && showBare(false));
  addEventListener('blur', () => showBare(false));
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const [target, name] = [/** @type {Element} */ (event.target), nameOf(event)];
  const typing = target.closest(
    'input:not([type=range], [type=color], [type=checkbox]), select, textarea',
  );
  const covered = document.querySelector('dialog[open], #progress-page[data-open]');
  // These keys work the control that has the focus.
  const forControl = /Enter$|Tab$|[←→↑↓]/.test(name) && target.closest('button, a, input');
  if (typing || covered || forControl || event.altKey) return;
  const digit = /^[1-9]$/.test(name) ? () => commands.chooseClassNumber(Number(name)) : undefined;
  const [, , run = digit, repeats] =
    Object.values(GROUPS)
      .flat()
      .find(([keys]) => keys.includes(name)) ?? [];
  if (!run) return;
  if (event.repeat && !repeats) return event.preventDefault();
  // A drag holds the object as it was, which a command could change or leave.
  if (name !== 'Escape' && name !== 'Q') cancelDrag();
  if (run(name) !== false) event.preventDefault();
}

/**
 * By the character typed; by the key's place for digits, and on layouts without Latin letters.
 * @param {KeyboardEvent} event
 */
function nameOf({ key = '', code, ctrlKey, metaKey, shiftKey }) {
  const place = /^(?:Key|Digit)(.)$/.exec(code)?.[1] ?? NAMES[code];
  const typed = /^[a-z?+=,./]$/i.test(key) ? key.toUpperCase() : (place ?? key);
  // For other characters, Shift is only how this layout types them.
  const shift = shiftKey && /^([A-Z]|Tab)$/.test(typed) ? 'Shift+' : '';
  return `${ctrlKey || metaKey ? 'Ctrl+' : ''}${shift}${typed}`;
}
