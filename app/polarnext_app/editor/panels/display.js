// How the image and its outlines are shown. None of it changes a label.

import { byId } from '../dom.js';
import { hasPolarModel, state, update, watch } from '../state/store.js';

export function setUpDisplay() {
  const input = (/** @type {string} */ id) => byId(id, HTMLInputElement);
  const [fill, rays, map] = [input('fill'), input('ray-count'), byId('map', HTMLSelectElement)];
  const form = byId('display', HTMLFormElement);
  const read = () => {
    const [brightness, contrast] = [input('brightness').value, input('contrast').value];
    const plain = brightness === '1' && contrast === '1';
    byId('viewport').style.setProperty(
      '--image-filter',
      plain ? 'none' : `brightness(${brightness}) contrast(${contrast})`,
    );
    update({
      fill: fill.valueAsNumber,
      names: input('names').checked,
      rayCount: rays.valueAsNumber,
      map: /** @type {typeof state.map} */ (map.value),
    });
  };
  form.oninput = read;
  // The fields take their first values only after this event.
  form.onreset = () => setTimeout(read);
  watch(
    () => [state.overview?.model?.rays],
    () => {
      if (!state.overview?.model) return;
      // The slider brings it into its own range.
      rays.defaultValue = rays.value = String(state.overview.model.rays);
      update({ rayCount: rays.valueAsNumber });
    },
  );
  watch(
    () => [state.map, state.rayCount, hasPolarModel()],
    () => {
      map.value = state.map;
      map.options[2].disabled = !hasPolarModel();
      byId('ray-count-value').textContent = String(state.rayCount);
    },
  );
}
