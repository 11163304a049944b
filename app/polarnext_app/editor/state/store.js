// What the screen shows: the server's confirmed state, with the outbox laid over it.

import { applyToClasses, applyToImage } from './changes.js';

/** @import { ImageState, ObjectClass, Operation, Overview, ProposalSet, Shown } from '../types.js' */
/** @import { ServerError } from '../api.js' */

export const state = {
  /** @type {Overview | null} */
  overview: null,
  /** @type {ImageState | null} */
  confirmed: null,
  /** @type {Operation[]} Sent in order, and kept until the server confirms each. */
  outbox: [],
  /** @type {ServerError | null} Why the server will not take the first of them. */
  refusal: null,
  /** Why sending is being retried, if it is. */
  trouble: '',

  /** @type {ImageBitmap | null} */
  bitmap: null,
  /** Why the open image cannot be shown, if it cannot. */
  unreadable: '',
  /** @type {ProposalSet | null} */
  proposals: null,
  proposing: false,
  /** How many clicks are waiting for the model's polygon. */
  asking: 0,
  threshold: 0.25,

  /** @type {'select' | 'draw'} */
  tool: 'select',
  /** @type {'all' | 'selected' | 'none'} */
  rays: 'selected',
  /** @type {string | null} */
  selected: null,
  /** @type {string | null} */
  hovered: null,
  /** @type {string | null} */
  activeClass: null,
};

/** Derived from `state` on every update. */
export const view = {
  /** @type {ImageState | null} */
  image: null,
  /** @type {Record<string, ObjectClass>} */
  classes: {},
  /** @type {Shown[]} */
  objects: [],
  /** @type {Shown | null} */
  selected: null,
};

/** @type {{read: () => unknown[], react: () => void, seen: unknown[] | null}[]} */
const watchers = [];

/**
 * Calls `react` after each update that changes one of the values that `read` lists.
 * @param {() => unknown[]} read
 * @param {() => void} react
 */
export function watch(read, react) {
  watchers.push({ read, react, seen: null });
}

/** @param {Partial<typeof state>} changes */
export function update(changes) {
  Object.assign(state, changes);
  if (['confirmed', 'outbox', 'proposals', 'threshold'].some((name) => name in changes)) {
    view.image = state.confirmed && state.outbox.reduce(applyToImage, state.confirmed);
    view.objects = view.image ? objectsOf(view.image) : [];
  }
  const classes = state.outbox.reduce(applyToClasses, state.overview?.classes ?? {});
  // Polling brings equal copies, which should repaint nothing.
  if (JSON.stringify(classes) !== JSON.stringify(view.classes)) view.classes = classes;
  if (!view.classes[state.activeClass ?? '']) state.activeClass = Object.keys(classes)[0] ?? null;
  view.selected = view.objects.find(({ id }) => id === state.selected) ?? null;

  for (const watcher of watchers) {
    const values = watcher.read();
    if (values.every((value, index) => watcher.seen && value === watcher.seen[index])) continue;
    watcher.seen = values;
    watcher.react();
  }
}

/** @param {ImageState | null} shown */
export const isFinished = (shown) => ['finished', 'approved'].includes(shown?.image.status ?? '');

/** @param {string} classId */
export const classOf = (classId) => view.classes[classId] ?? { name: '', colour: '#94a3b8' };

/**
 * @param {ImageState} shown
 * @returns {Shown[]}
 */
function objectsOf(shown) {
  const annotations = Object.entries(shown.annotations).map(([id, annotation]) => {
    const { class_id: classId, outline, start } = annotation;
    return { id, classId, outline, start, annotation, proposal: null };
  });
  if (!state.proposals || isFinished(shown)) return annotations;
  const { proposals, answers } = state.proposals;
  const exists = (/** @type {string} */ id) => id in shown.annotations || id in shown.rejections;
  const open = Object.entries(proposals)
    .filter(([id, { score }]) => score >= state.threshold && ![id, ...answers[id]].some(exists))
    .map(([id, proposal]) => {
      const { class_id: classId, outline, start } = proposal;
      const point = start && /** @type {[number, number]} */ ([start.x, start.y]);
      return { id, classId, outline, start: point, annotation: null, proposal };
    });
  return [...annotations, ...open];
}
