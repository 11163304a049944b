// What the screen shows: the server's confirmed state, with the outbox laid over it.

import { centredIn } from '../canvas/geometry.js';
import { applyToClasses, applyToImage } from './changes.js';

/** @import { ImageState, ObjectClass, Operation, Overview, ProposalSet, Shown, ToolName } from '../types.js' */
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
  /** @type {ImageBitmap | null} A small copy, for when the whole of a large image is in sight. */
  preview: null,
  /** Why the open image cannot be shown, if it cannot. */
  unreadable: '',
  /** @type {ProposalSet | null} */
  proposals: null,
  proposing: false,
  /** @type {number | null} The model that was current when proposals were last asked for. */
  askedModel: null,
  /** Whether SAM is getting ready for clicks on the open image. */
  preparing: false,
  /** How many edits await an answer from the server, and whether that is because it is away. */
  asking: 0,
  waiting: false,
  threshold: 0.25,

  /** @type {Record<string, unknown>} The image list's order, search and filters. */
  listing: {},

  /** @type {ToolName} */
  tool: 'select',
  /** Whether edited outlines keep off their neighbours. */
  apart: false,
  /** @type {'all' | 'selected' | 'none'} */
  rays: 'selected',
  rayCount: 36,
  /** @type {'none' | 'polarness' | 'quality'} */
  map: 'none',
  fill: 0.26,
  names: true,
  /** @type {string[]} */
  selection: [],
  /** @type {Set<string>} */
  hidden: new Set(),
  /** @type {Set<string>} */
  hiddenClasses: new Set(),
  /** @type {Set<string>} */
  locked: new Set(),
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
  /** @type {Shown[]} */
  selection: [],
  /** @type {Shown | null} The selected object, if there is just one. */
  selected: null,
};
/** @type {Map<string, Shown>} */
let objects = new Map();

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
  if ('overview' in changes || 'outbox' in changes) {
    const classes = state.outbox.reduce(applyToClasses, state.overview?.classes ?? {});
    // Polling brings equal copies, which should repaint nothing.
    if (JSON.stringify(classes) !== JSON.stringify(view.classes)) view.classes = classes;
  }
  if (['confirmed', 'outbox', 'proposals', 'threshold'].some((name) => name in changes)) {
    view.image = state.confirmed && state.outbox.reduce(applyToImage, state.confirmed);
    view.objects = view.image ? objectsOf(view.image) : [];
    objects = new Map(view.objects.map((object) => [object.id, object]));
  }
  if (!view.classes[state.activeClass ?? ''])
    state.activeClass = Object.keys(view.classes)[0] ?? null;
  view.selection = state.selection.flatMap((id) => objects.get(id) ?? []).filter(isSelectable);
  view.selected = view.selection.length === 1 ? view.selection[0] : null;

  for (const watcher of watchers) {
    const values = watcher.read();
    const { seen } = watcher;
    if (values.length === seen?.length && values.every((value, at) => value === seen[at])) continue;
    watcher.seen = values;
    watcher.react();
  }
}

/** @param {ImageState | null} shown */
export const isFinished = (shown) => ['finished', 'approved'].includes(shown?.image.status ?? '');

/** Whether the model can give polygons from starting points. */
export const hasPolarModel = () => Boolean(state.overview?.model?.polar);

/** @param {string} classId */
export const classOf = (classId) =>
  view.classes[classId] ?? { name: '', colour: '#94a3b8', attributes: [] };

/** @param {string} id */
export const objectById = (id) => objects.get(id);

/** @param {Shown} object */
export const isVisible = ({ id, classId }) =>
  !state.hidden.has(id) && !state.hiddenClasses.has(classId);

/** @param {Shown} object */
export const isSelectable = (object) => isVisible(object) && !state.locked.has(object.id);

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
  const regions = Object.values(shown.regions);
  const exists = (/** @type {string} */ id) => id in shown.annotations || id in shown.rejections;
  const open = Object.entries(proposals)
    .filter(([id, { score }]) => score >= state.threshold && ![id, ...answers[id]].some(exists))
    .filter(([, { class_id }]) => class_id in view.classes)
    .filter(([, { outline }]) => !regions.some(({ box }) => centredIn(box, outline)))
    .map(([id, proposal]) => {
      const { class_id: classId, outline, start } = proposal;
      const point = start && /** @type {[number, number]} */ ([start.x, start.y]);
      return { id, classId, outline, start: point, annotation: null, proposal };
    });
  return [...annotations, ...open];
}
