// Images' pixels, decoded ahead of time and released once they have not been used for a while.

import { request } from '../api.js';
import { state } from './store.js';

const KEPT = 4;
const PREVIEW_SIDE = 1600;
/** @type {Map<number, ReturnType<typeof load>>} Least recently used first. */
const pictures = new Map();

/** @param {number} id */
export function pictureOf(id) {
  const picture = pictures.get(id) ?? load(id);
  pictures.delete(id);
  pictures.set(id, picture);
  picture.catch(() => pictures.delete(id));
  for (const [oldId, old] of [...pictures].slice(0, -KEPT)) {
    pictures.delete(oldId);
    old.then(release, () => {});
  }
  return picture;
}

/** @param {number} id */
async function load(id) {
  const content = await (await request(`/images/${id}/pixels`)).blob();
  // Without colour management, the page shows the very pixels that the model sees.
  const bitmap = await createImageBitmap(content, { colorSpaceConversion: 'none' });
  const shrink = PREVIEW_SIDE / Math.max(bitmap.width, bitmap.height);
  if (shrink >= 1) return { bitmap, preview: bitmap };
  const [resizeWidth, resizeHeight] = [bitmap.width, bitmap.height].map((side) =>
    Math.ceil(side * shrink),
  );
  return {
    bitmap,
    preview: await createImageBitmap(bitmap, {
      resizeWidth,
      resizeHeight,
      resizeQuality: 'medium',
    }),
  };
}

/** @param {{bitmap: ImageBitmap, preview: ImageBitmap}} picture */
function release({ bitmap, preview }) {
  if (bitmap === state.bitmap) return;
  bitmap.close();
  preview.close();
}
