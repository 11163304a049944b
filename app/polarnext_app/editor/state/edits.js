// Everything that an annotator can do to an image, as operations.

import { notify } from '../panels/notices.js';
import { newId } from './changes.js';
import { perform } from './history.js';
import { isOpening, loadProposals, openImage, settleImage } from './navigation.js';
import { send } from './outbox.js';
import { isFinished, state, update, view } from './store.js';

/** @import { Annotation, Change, ObjectClass, Outline, Point, Shown, Status } from '../types.js' */

const imageId = () => view.image?.image.id ?? 0;

/**
 * @param {Outline} outline
 * @param {Annotation['origin']} origin
 * @param {Point | null} start
 * @param {string | null} classId Without one, the active class; without any, a first is made.
 */
export function addAnnotation(outline, origin, start = null, classId = null) {
  const [id, class_id] = [newId(), classId ?? state.activeClass ?? addClass('object')];
  perform('add', [annotationChange(id, null, { class_id, outline, origin, crowd: false, start })]);
  return id;
}

/**
 * Changing a proposal accepts it.
 * @param {string} kind
 * @param {Shown} object
 * @param {Partial<Annotation>} changes
 */
export function amend(kind, object, changes) {
  const before = asAnnotation(object);
  const origin = before.origin === 'accepted' ? 'corrected' : before.origin;
  perform(kind, [
    annotationChange(object.id, object.annotation, { ...before, origin, ...changes }),
  ]);
}

/** @param {Shown} object */
export function accept(object) {
  if (object.proposal) perform('accept', [acceptance(object)]);
}

/**
 * Deletes an annotation or rejects a proposal. Either way, the model's outline stays away.
 * @param {Shown} object
 */
export function remove(object) {
  const { id, annotation, outline } = object;
  /** @type {Change[]} */
  const changes = annotation ? [annotationChange(id, annotation, null)] : [];
  const fromModel = !annotation || ['accepted', 'corrected'].includes(annotation.origin);
  if (fromModel && !view.image?.rejections[id]) {
    changes.push({
      entity: 'rejection',
      id,
      image_id: imageId(),
      before: null,
      after: { outline },
    });
  }
  perform(annotation ? 'delete' : 'reject', changes);
}

/** Accepts exactly the proposals on screen, and moves on. */
export function finish() {
  // Finishing before the model's outlines appear would teach that those objects are not there.
  if (!state.bitmap || state.proposing || state.asking || isOpening()) return;
  settleImage();
  if (!isFinished(view.image)) {
    const accepted = view.objects.filter((object) => object.proposal).map(acceptance);
    perform('finish', [...accepted, statusChange('finished')]);
  }
  moveOn();
}

export function skip() {
  if (!view.image || isOpening() || isFinished(view.image)) return;
  settleImage();
  perform('skip', [statusChange('skipped')]);
  moveOn();
}

export function reopen() {
  perform('reopen', [statusChange('started')]);
  loadProposals();
}

/**
 * Makes it the class of the selected object, and of those drawn next.
 * @param {string} classId
 */
export function chooseClass(classId) {
  const { selected } = view;
  if (selected && selected.classId !== classId) amend('reclass', selected, { class_id: classId });
  update({ activeClass: classId });
}

/**
 * Returns the id of the class with this name, adding it if there is none.
 * @param {string} name
 */
export function addClass(name) {
  const ids = Object.keys(view.classes);
  const known = ids.find((id) => view.classes[id].name === name);
  if (known) return known;
  const [id, palette] = [newId(), state.overview?.palette ?? []];
  const after = { name, colour: palette[ids.length % palette.length] };
  // Not undoable: a model or someone else's annotation may rely on the class by then.
  send('add class', [{ entity: 'class', id, image_id: null, before: null, after }]);
  return id;
}

/**
 * @param {string} id
 * @param {Partial<ObjectClass>} changes
 */
export function changeClass(id, changes) {
  const before = view.classes[id];
  const after = { ...before, ...changes };
  perform('change class', [{ entity: 'class', id, image_id: null, before, after }]);
}

function moveOn() {
  const next = view.image?.neighbours.to_do[0];
  if (next) openImage(next);
  else notify(['That was the last image to do. Export, or review in FiftyOne.']);
}

/**
 * @param {Shown} object
 * @returns {Annotation}
 */
function asAnnotation({ annotation, classId, outline, start }) {
  return annotation ?? { class_id: classId, outline, origin: 'accepted', crowd: false, start };
}

/** @param {Shown} object */
const acceptance = (object) => annotationChange(object.id, null, asAnnotation(object));

/**
 * @param {string} id
 * @param {Annotation | null} before
 * @param {Annotation | null} after
 * @returns {Change}
 */
function annotationChange(id, before, after) {
  return { entity: 'annotation', id, image_id: imageId(), before, after };
}

/**
 * @param {Status} after
 * @returns {Change}
 */
function statusChange(after) {
  return {
    entity: 'status',
    image_id: imageId(),
    before: view.image?.image.status ?? 'new',
    after,
  };
}
