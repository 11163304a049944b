// The keyboard, and the list of keys that `?` shows.

import { cancelDrag } from './canvas/pointer.js';
import * as commands from './commands.js';
import { byId, element } from './dom.js';
import { finish, skip } from './state/edits.js';
import { redo } from './state/history.js';

const showKeys = () => byId('keys-dialog', HTMLDialogElement).showModal();

/** @type {{keys: string[], text: string, run: () => unknown, repeats?: true}[]} */
const BINDINGS = [
  { keys: ['F', 'Ctrl+Enter'], text: 'Accept the shown proposals, finish, and go on', run: finish },
  {
    keys: ['Enter'],
    text: 'Close the polygon, or accept the selected proposal',
    run: commands.confirm,
  },
  {
    keys: ['Delete', 'Backspace'],
    text: 'Delete the vertex or object, or reject the proposal',
    run: commands.deleteSomething,
  },
  { keys: ['P', 'N'], text: 'Draw polygons', run: () => commands.useTool('draw') },
  { keys: ['V'], text: 'Select and correct', run: () => commands.useTool('select') },
  { keys: ['Escape'], text: 'Cancel, or let go of the selection', run: commands.cancel },
  { keys: ['Ctrl+Z'], text: 'Undo', run: commands.undoSomething, repeats: true },
  { keys: ['Ctrl+Shift+Z', 'Ctrl+Y'], text: 'Redo', run: redo, repeats: true },
  { keys: ['A'], text: 'Previous image', run: commands.openPrevious, repeats: true },
  { keys: ['D'], text: 'Next image', run: commands.openFollowing, repeats: true },
  { keys: ['S'], text: 'Skip this image', run: skip },
  { keys: ['G'], text: "Get a newer model's proposals", run: commands.showNewProposals },
  { keys: ['R'], text: 'Rays for the selected object, all, or none', run: commands.cycleRays },
  { keys: ['0'], text: 'Fit the image', run: commands.fitImage },
  { keys: ['+', '='], text: 'Zoom in', run: () => commands.zoomBy(1.4), repeats: true },
  { keys: ['-'], text: 'Zoom out', run: () => commands.zoomBy(1 / 1.4), repeats: true },
  { keys: ['Ctrl+S'], text: 'Confirm that all is saved', run: commands.saveNow },
  { keys: ['?'], text: 'This list', run: showKeys },
];

const OTHER_INPUT = [
  ['1 … 9', 'Class of the selected object, and of the next ones'],
  ['Wheel', 'Zoom at the cursor'],
  ['Drag', 'Pan; or move a vertex, an edge or the starting point'],
  ['Click', "Select; on a missed object, take the model's polygon"],
  ['Shift+click', "The model's polygon, even inside another object"],
  ['Alt+click', 'Delete a vertex'],
];

export function setUpKeys() {
  const rows = [...BINDINGS, ...OTHER_INPUT.map(([key, text]) => ({ keys: [key], text }))];
  for (const { keys, text } of rows) {
    const caps = keys.map((key) => element('kbd', {}, key));
    byId('keys-list').append(element('dt', {}, ...caps), element('dd', {}, text));
  }
  byId('show-keys').onclick = showKeys;
  // After a mouse click, Enter belongs to the editor again, not to the button just clicked.
  addEventListener('click', (event) => {
    if (event.detail && document.activeElement?.matches('button')) byId('active-layer').focus();
  });
  addEventListener('keydown', onKey);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {Element} */ (event.target);
  const name = nameOf(event);
  const typing = target.closest('input:not([type=range], [type=color]), textarea, dialog');
  if (typing || event.altKey || (name === 'Enter' && target.closest('button, a'))) return;
  const binding = BINDINGS.find(({ keys }) => keys.includes(name));
  if (!binding && !/^[1-9]$/.test(name)) return;
  event.preventDefault();
  if (event.repeat && !binding?.repeats) return;
  // A drag holds the object as it was, which a command could change or leave.
  if (name !== 'Escape') cancelDrag();
  if (binding) binding.run();
  else commands.chooseClassNumber(Number(name));
}

/**
 * By the letter typed; by the key's place for digits, and on layouts without Latin letters.
 * @param {KeyboardEvent} event
 */
function nameOf({ key = '', code, ctrlKey, metaKey, shiftKey }) {
  const place = /^(?:Key|Digit)(.)$/.exec(code)?.[1];
  const typed = /^[a-z?+=]$/i.test(key) ? key.toUpperCase() : (place ?? key);
  return ctrlKey || metaKey ? `Ctrl+${shiftKey ? 'Shift+' : ''}${typed}` : typed;
}
