// The list of images, with its search, filters and order. Pages are fetched as they come in sight.

import { addressOf, post } from '../api.js';
import { byId, element, fillChoices } from '../dom.js';
import { openImage, refresh, signature } from '../state/navigation.js';
import { state, update, view, watch } from '../state/store.js';
import { LongList } from './long-list.js';

/** @import { ListedImage, Status } from '../types.js' */

const ORDER_KEY = 'polarnext-order';
const [ROW_HEIGHT, PAGE] = [44, 50];
/** @type {Record<Status, string>} */
const MARKS = { new: '', started: '', finished: '✓', approved: '★', rework: '!', skipped: '–' };

/** @type {{offset: number, total: number, images: ListedImage[], decoding: string}} */
let page = { offset: 0, total: 0, images: [], decoding: '' };
/** @type {LongList} */
let list;
let wantedOffset = -1;
let requests = 0;

export const imageCount = () =>
  Object.values(state.overview?.counts ?? {}).reduce((a, b) => a + b, 0);
export const finishedCount = () => {
  const { finished = 0, approved = 0 } = state.overview?.counts ?? {};
  return finished + approved;
};
const annotationCount = () => Object.keys(view.image?.annotations ?? {}).length;
const offsetInSight = () => Math.floor(list.first / PAGE) * PAGE;

export function setUpImageList() {
  list = new LongList(byId('image-list'), ROW_HEIGHT, rowAt);
  list.scroller.addEventListener('scroll', () => offsetInSight() !== wantedOffset && load());
  const filters = byId('image-filters', HTMLFormElement);
  const order = byId('image-order', HTMLSelectElement);
  order.value = localStorage.getItem(ORDER_KEY) ?? order.value;
  update({ listing: { order: order.value } });
  filters.oninput = () => {
    localStorage.setItem(ORDER_KEY, order.value);
    update({ listing: Object.fromEntries(new FormData(filters)) });
    refresh().catch(() => {});
  };
  filters.onkeydown = async (event) => {
    if (event.key !== 'Enter' && event.key !== 'Escape') return;
    event.preventDefault();
    byId('active-layer').focus();
    if (event.key === 'Enter')
      openImage((await post('/images/list?limit=1', state.listing)).images[0]?.id);
  };
  watch(
    () => [view.classes],
    () => {
      const select = byId('class-filter', HTMLSelectElement);
      const before = select.value;
      fillChoices(select, [
        ['', 'Any class'],
        ...Object.entries(view.classes).map(([id, { name }]) => [id, name]),
      ]);
      if (select.value !== before) queueMicrotask(() => filters.dispatchEvent(new Event('input')));
    },
  );
  watch(
    () => [signature()],
    () => {
      const [done, all] = [finishedCount(), imageCount()];
      byId('image-counts').textContent = all ? `${done} of ${all} finished` : '';
      byId('image-progress', HTMLProgressElement).value = all ? done / all : 0;
      load();
    },
  );
  watch(
    () => [view.image?.image.id, view.image?.image.status, annotationCount()],
    () => list.paint(),
  );
  watch(() => [view.image?.image.id, view.image?.neighbours.position], revealOpenImage);
}

const revealOpenImage = () => list.reveal(view.image?.neighbours.position ?? 0);

async function load() {
  const [offset, mine] = [offsetInSight(), ++requests];
  wantedOffset = offset;
  const path = `/images/list?offset=${offset}&limit=${2 * PAGE}`;
  const answer = await post(path, state.listing).catch(() => null);
  if (!answer || mine !== requests) return;
  const resized = answer.total !== page.total;
  page = { offset, ...answer };
  byId('no-matches').hidden = page.total > 0 || !imageCount();
  list.paint(page.total);
  if (resized) revealOpenImage();
}

/** @param {number} index */
function rowAt(index) {
  const [image, open] = [page.images[index - page.offset], view.image?.image];
  if (!image) return null;
  const isOpen = image.id === open?.id;
  // Remembered, so that the row stays right after moving on and before the next load.
  if (isOpen) Object.assign(image, { status: open.status, annotations: annotationCount() });
  const { id, path, status, annotations } = image;
  // The browser keeps thumbnails, so their address changes with the project's decoding.
  const src = addressOf(`/images/${id}/thumbnail?decoding=${page.decoding}`);
  const thumbnail = element('img', { src, alt: '', fetchPriority: 'low' });
  thumbnail.onerror = () => thumbnail.style.setProperty('visibility', 'hidden');
  return element(
    'button',
    {
      className: 'row',
      title: `${path}: ${status}`,
      ariaCurrent: String(isOpen),
      onclick: () => openImage(id),
    },
    thumbnail,
    element(
      'span',
      { className: `status ${status}`, role: 'img', ariaLabel: status },
      MARKS[status],
    ),
    element('span', { className: 'name' }, path),
    element('span', { className: 'detail' }, annotations ? String(annotations) : ''),
  );
}
