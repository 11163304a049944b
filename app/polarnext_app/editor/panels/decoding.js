// Choosing which pages or channels of TIFFs the project uses, and how deep images are scaled.

import { addressOf, get, post } from '../api.js';
import { byId, element } from '../dom.js';
import { view, watch } from '../state/store.js';

/** @typedef {{layers: number[], levels: number[] | null}} Decoding */
/** @typedef {{layers: number, deep: boolean, decoding: Decoding}} Depth */

const COLOURS = ['red', 'green', 'blue'];
let asked = false;
/** @type {number[]} In the order that they were picked. */
let picked = [];

const levelFields = () => ['black', 'white'].map((end) => byId(`${end}-level`, HTMLInputElement));

/** @param {() => Promise<void>} saveEdits Fails if some edit cannot be saved. */
export function setUpDecoding(saveEdits) {
  watch(() => [view.image?.image.id], offer);
  byId('decoding-form', HTMLFormElement).onsubmit = async (event) => {
    event.preventDefault();
    const levels = levelFields().map((field) => field.value.trim());
    try {
      if (levels.filter(Boolean).length === 1) throw new Error('Give both levels or neither.');
      await saveEdits();
      await post('/decoding', { layers: picked, levels: levels[0] ? levels : null });
      location.reload();
    } catch (error) {
      byId('decoding-problem').textContent = /** @type {Error} */ (error).message;
    }
  };
}

/** Shows the button on images that the settings affect, and asks if a choice is still open. */
async function offer() {
  const [image, button] = [view.image?.image, byId('show-decoding')];
  /** @type {Depth | null} */
  const depth =
    image && /\.(tiff?|png)$/i.test(image.path)
      ? await get(`/images/${image.id}/depth`).catch(() => null)
      : null;
  if (image?.id !== view.image?.image.id) return;
  button.hidden = !(depth && (depth.deep || depth.layers > 1));
  if (!image || !depth) return;
  button.onclick = () => show(image.id, depth);
  if (depth.layers > 1 && !depth.decoding.layers.length && !asked) {
    asked = true;
    show(image.id, depth);
  }
}

/**
 * @param {number} id
 * @param {Depth} depth
 */
function show(id, { layers, deep, decoding }) {
  picked = decoding.layers.filter((number) => layers === 1 || number <= layers);
  byId('layer-choice').hidden = layers === 1;
  byId('level-choice').hidden = !deep;
  byId('decoding-problem').textContent = '';
  for (const [index, field] of levelFields().entries())
    field.value = String(decoding.levels?.[index] ?? '');
  const cells = Array.from({ length: layers > 1 ? layers : 0 }, (_, index) =>
    element(
      'button',
      { type: 'button', onclick: () => toggle(index + 1) },
      element('img', {
        src: addressOf(`/images/${id}/thumbnail?layer=${index + 1}`),
        alt: '',
        loading: 'lazy',
      }),
      element('span', {}),
    ),
  );
  byId('layer-cells').replaceChildren(...cells);
  labelCells();
  byId('decoding-dialog', HTMLDialogElement).showModal();
}

/** @param {number} number */
function toggle(number) {
  const others = picked.filter((other) => other !== number);
  picked = picked.includes(number) ? others : [...others, number].slice(-COLOURS.length);
  labelCells();
}

function labelCells() {
  for (const [index, cell] of [...byId('layer-cells').children].entries()) {
    const place = picked.indexOf(index + 1);
    cell.ariaPressed = String(place >= 0);
    const colour = place >= 0 && picked.length > 1 ? `: ${COLOURS[place]}` : '';
    cell.children[1].textContent = `${index + 1}${colour}`;
  }
}
