// Images dropped on the page, or picked with its button. Dropped label files go on to the import.

import { request } from '../api.js';
import { byId, counted } from '../dom.js';
import { refresh } from '../state/navigation.js';
import { offerImport } from './exchange.js';
import { notify } from './notices.js';

const MOST_NAMED_PROBLEMS = 4;
const LABEL_FILE = /\.(json|zip|txt|ya?ml)$/i;

export function setUpAddingImages() {
  const picker = byId('image-files', HTMLInputElement);
  byId('add-images').addEventListener('click', () => picker.click());
  picker.onchange = async () => {
    await addImages([...(picker.files ?? [])]);
    picker.value = '';
  };
  const highlight = (/** @type {boolean} */ on) =>
    byId('viewport').classList.toggle('receiving', on);
  addEventListener('dragover', (event) => {
    event.preventDefault();
    highlight(true);
  });
  addEventListener('dragleave', () => highlight(false));
  addEventListener('drop', (event) => {
    event.preventDefault();
    highlight(false);
    const files = [...(event.dataTransfer?.files ?? [])];
    if (files.length && files.every(({ name }) => LABEL_FILE.test(name))) offerImport(files);
    else addImages(files);
  });
}

/** @param {File[]} files */
async function addImages(files) {
  if (!files.length) return;
  const busy = notify([`Adding ${counted(files.length, 'image')}…`], { busy: true });
  const problems = [];
  for (const file of files) {
    const body = new FormData();
    body.set('file', file);
    try {
      // A dropped folder arrives as a file that cannot be read.
      await file
        .slice(0, 1)
        .arrayBuffer()
        .catch(() => {
          throw new Error(`${file.name} is a folder; use Open folder, or drop the images in it.`);
        });
      await request('/images', { method: 'POST', body });
    } catch (error) {
      problems.push(/** @type {Error} */ (error).message);
    }
  }
  busy.remove();
  const summary = `Added ${files.length - problems.length} of ${counted(files.length, 'file')}.`;
  notify([summary, ...problems.slice(0, MOST_NAMED_PROBLEMS)], { failed: problems.length > 0 });
  await refresh();
}
