// The list of images. Only the rows in sight are fetched and built.

import { get } from '../api.js';
import { byId, element, replaceRows } from '../dom.js';
import { openImage, signature } from '../state/navigation.js';
import { state, view, watch } from '../state/store.js';

/** @import { ListedImage, Status } from '../types.js' */

// As in styles/panels.css.
const ROW_HEIGHT = 30;
const PAGE = 50;
/** @type {Record<Status, string>} */
const MARKS = { new: '', started: '', finished: '✓', approved: '★', rework: '!', skipped: '–' };

/** @type {{offset: number, images: ListedImage[]}} */
let page = { offset: 0, images: [] };
let wantedOffset = -1;
let requests = 0;

export const imageCount = () =>
  Object.values(state.overview?.counts ?? {}).reduce((a, b) => a + b, 0);
export const finishedCount = () => {
  const { finished = 0, approved = 0 } = state.overview?.counts ?? {};
  return finished + approved;
};

export function setUpImageList() {
  const list = byId('image-list');
  list.onscroll = () => offsetInSight() !== wantedOffset && load();
  watch(
    () => [signature(state.overview)],
    () => {
      const [done, all] = [finishedCount(), imageCount()];
      byId('image-counts').textContent = all ? `${done} of ${all} finished` : '';
      byId('image-progress', HTMLProgressElement).value = all ? done / all : 0;
      byId('image-rows').style.height = `${all * ROW_HEIGHT}px`;
      load();
    },
  );
  watch(() => [view.image?.image.id, view.image?.image.status, annotationCount()], paint);
  watch(
    () => [view.image?.image.id],
    () => {
      const top = (view.image?.neighbours.position ?? 0) * ROW_HEIGHT;
      const lowest = top + 3 * ROW_HEIGHT - list.clientHeight;
      list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), top - ROW_HEIGHT);
    },
  );
}

const annotationCount = () => Object.keys(view.image?.annotations ?? {}).length;

function offsetInSight() {
  const first = byId('image-list').scrollTop / ROW_HEIGHT;
  return Math.max(Math.floor(first / PAGE) - 1, 0) * PAGE;
}

async function load() {
  const [offset, mine] = [offsetInSight(), ++requests];
  wantedOffset = offset;
  const images = await get(`/images?offset=${offset}&limit=${4 * PAGE}`).catch(() => null);
  if (!images || mine !== requests) return;
  page = { offset, images };
  paint();
}

function paint() {
  const open = view.image?.image;
  const rows = page.images.map((image, index) => {
    const isOpen = image.id === open?.id;
    // Remembered, so that the row stays right after moving on and before the next load.
    if (isOpen) Object.assign(image, { status: open.status, annotations: annotationCount() });
    const { id, path, status, annotations } = image;
    const row = element(
      'button',
      { className: 'row', title: `${path}: ${status}`, ariaCurrent: String(isOpen) },
      element(
        'span',
        { className: `status ${status}`, role: 'img', ariaLabel: status },
        MARKS[status],
      ),
      element('span', { className: 'name' }, path),
      element('span', { className: 'detail' }, annotations ? String(annotations) : ''),
    );
    row.onclick = () => openImage(id);
    row.style.top = `${(page.offset + index) * ROW_HEIGHT}px`;
    return row;
  });
  replaceRows(byId('image-rows'), rows);
}
