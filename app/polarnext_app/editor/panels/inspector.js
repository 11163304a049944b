// Controls for the selected objects: shape commands, the vertex count, crowd and attributes.

import { post } from '../api.js';
import { vertexCount } from '../canvas/geometry.js';
import { repaint } from '../canvas/stage.js';
import { byId, counted, element, fillChoices } from '../dom.js';
import { amend, asAnnotation, toggleCrowd } from '../state/edits.js';
import { toggleHidden, toggleLocked } from '../state/selection.js';
import { joinSelection, offsetSelection, withOutline } from '../state/shaping.js';
import { classOf, objectById, view, watch } from '../state/store.js';
import { previews } from '../tools/previews.js';

/** @import { Attribute, Outline } from '../types.js' */

/** @type {Map<string, Outline[]>} By object: its simpler forms, then the one they came from. */
const ladders = new Map();

export function setUpInspector() {
  byId('shrink').onclick = () => offsetSelection(-1);
  byId('grow').onclick = () => offsetSelection(1);
  byId('join').onclick = joinSelection;
  byId('hide').onclick = () => toggleHidden();
  byId('lock').onclick = () => toggleLocked();
  byId('crowd').onchange = toggleCrowd;
  watch(
    () => [view.objects, view.selection.length, view.selected?.id],
    () => {
      const { selection } = view;
      byId('inspector').hidden = !selection.length;
      byId('inspector-title').textContent = view.selected
        ? 'Selected'
        : counted(selection.length, 'object');
      byId('join', HTMLButtonElement).disabled = selection.length < 2;
      byId('crowd', HTMLInputElement).checked = selection.every(
        ({ annotation }) => annotation?.crowd,
      );
    },
  );
  setUpVertexSlider();
  watch(
    () => [JSON.stringify([view.selected?.id, shownAttributes(), valuesOf()])],
    paintAttributes,
  );
}

function setUpVertexSlider() {
  const slider = byId('vertex-slider', HTMLInputElement);
  const show = (/** @type {Outline} */ outline) =>
    byId('vertex-count').replaceChildren(String(vertexCount(outline)));
  const chosen = () => ladders.get(view.selected?.id ?? '')?.[slider.valueAsNumber];
  slider.oninput = () => {
    const [object, outline] = [view.selected, chosen()];
    if (!object || !outline) return;
    previews.set(object.id, outline);
    show(outline);
    repaint();
  };
  // Released where it started, the slider reports no change, but its preview must still end.
  slider.onchange = slider.onpointerup = () => {
    const [object, outline] = [view.selected, chosen()];
    previews.clear();
    repaint();
    if (!object || !outline || String(outline) === String(object.outline)) return;
    amend('set vertex count', [object], () => withOutline(object, outline));
  };
  watch(
    () => [view.image?.image.id],
    () => ladders.clear(),
  );
  watch(
    () => [view.selected?.outline],
    async () => {
      const object = view.selected;
      byId('vertex-control').hidden = !object;
      if (!object) return;
      const { id, outline } = object;
      const step = () =>
        ladders.get(id)?.findIndex((form) => String(form) === String(outline)) ?? -1;
      show(outline);
      // While the outline is one of its ladder's, the slider can go back up to the original.
      if (step() < 0) {
        slider.disabled = true;
        const simpler = await post('/geometry/simplifications', { outline }).catch(() => null);
        if (!simpler || view.selected?.outline !== outline) return;
        ladders.set(id, [...simpler, outline]);
      }
      Object.assign(slider, {
        disabled: false,
        max: (ladders.get(id)?.length ?? 1) - 1,
        value: step(),
      });
    },
  );
}

/** @returns {Attribute[]} Its class's, then any that a reviewer or a label file gave it. */
function shownAttributes() {
  const declared = view.selected ? classOf(view.selected.classId).attributes : [];
  const others = Object.entries(valuesOf())
    .filter(([name]) => !declared.some((attribute) => attribute.name === name))
    .map(([name, value]) => {
      /** @type {Attribute['kind']} */
      const kind = typeof value === 'boolean' ? 'checkbox' : 'text';
      return { name, kind, choices: [] };
    });
  return [...declared, ...others];
}

const valuesOf = () => view.selected?.annotation?.attributes ?? {};

function paintAttributes() {
  const holder = byId('attributes');
  const layout = JSON.stringify([view.selected?.id, shownAttributes()]);
  if (holder.dataset.layout !== layout) {
    // Text that is still being typed is saved before its field goes.
    if (holder.contains(document.activeElement)) byId('active-layer').focus();
    holder.dataset.layout = layout;
    holder.replaceChildren(...shownAttributes().map(attributeField));
  }
  for (const [index, { name, kind }] of shownAttributes().entries()) {
    const value = Object.hasOwn(valuesOf(), name) ? valuesOf()[name] : '';
    const control = holder.children[index]?.lastElementChild ?? {};
    Object.assign(control, kind === 'checkbox' ? { checked: value === true } : { value });
  }
}

/** @param {Attribute} attribute */
function attributeField({ name, kind, choices }) {
  const id = view.selected?.id ?? '';
  const control = kind === 'choice' ? element('select', {}) : element('input', { type: kind });
  if (control instanceof HTMLSelectElement)
    fillChoices(
      control,
      ['', ...choices].map((choice) => [choice, choice]),
    );
  control.onchange = () => {
    const value =
      control instanceof HTMLInputElement && kind === 'checkbox' ? control.checked : control.value;
    amend('set attribute', [objectById(id) ?? []].flat(), (object) => ({
      attributes: { ...asAnnotation(object).attributes, [name]: value },
    }));
  };
  control.onkeydown = (event) => {
    if (event.key !== 'Enter' && event.key !== 'Escape') return;
    event.preventDefault();
    byId('active-layer').focus();
  };
  return element('label', {}, element('span', {}, name), control);
}
