// What an annotator can do to an image's objects, as operations.

import { newId } from './changes.js';
import { addClass } from './classes.js';
import { perform } from './history.js';
import { toggled } from './selection.js';
import { state, update, view } from './store.js';

/** @import { Annotation, Change, Outline, Shown } from '../types.js' */

export const imageId = () => view.image?.image.id ?? 0;

/**
 * Without a class, the annotation gets the active one; if there is none, a first is made.
 * @param {Partial<Annotation> & {outline: Outline}} annotation
 */
export function addition(annotation) {
  const class_id = annotation.class_id ?? state.activeClass ?? addClass('object');
  // What someone has just made must not vanish behind a filter.
  if (state.hiddenClasses.has(class_id))
    update({ hiddenClasses: toggled(state.hiddenClasses, class_id) });
  const plain = { crowd: false, start: null, attributes: {}, model: null };
  return annotationChange(newId(), null, { ...plain, origin: 'drawn', ...annotation, class_id });
}

/**
 * Changing a proposal accepts it.
 * @param {Shown} object
 * @param {Partial<Annotation>} changes
 */
export function amendment(object, changes) {
  const before = asAnnotation(object);
  const corrected = before.origin === 'accepted' && (changes.outline || changes.class_id);
  const origin = corrected ? 'corrected' : before.origin;
  return annotationChange(object.id, object.annotation, { ...before, origin, ...changes });
}

/**
 * Deletes an annotation or rejects a proposal. Either way, the model's outline stays away.
 * @param {Shown} object
 */
export function removal(object) {
  const [{ id, annotation, outline }, { origin, model }] = [object, asAnnotation(object)];
  /** @type {Change[]} */
  const changes = annotation ? [annotationChange(id, annotation, null)] : [];
  if (['accepted', 'corrected'].includes(origin) && !view.image?.rejections[id]) {
    const after = { outline, model };
    changes.push({ entity: 'rejection', id, image_id: imageId(), before: null, after });
  }
  return changes;
}

/** @param {Shown[]} objects */
export const acceptances = (objects) =>
  objects.filter(({ proposal }) => proposal).map((object) => amendment(object, {}));

/** @param {Partial<Annotation> & {outline: Outline}} annotation */
export function addAnnotation(annotation) {
  const change = addition(annotation);
  perform('add', [change]);
  return change.id;
}

/**
 * @param {string} kind
 * @param {Shown[]} objects
 * @param {(object: Shown) => Partial<Annotation>} changesTo
 */
export function amend(kind, objects, changesTo) {
  perform(
    kind,
    objects.map((object) => amendment(object, changesTo(object))),
  );
}

/** @param {Shown[]} objects */
export const accept = (objects) => perform('accept', acceptances(objects));

/** @param {Shown[]} objects */
export const remove = (objects) =>
  perform(
    objects.every(({ proposal }) => proposal) ? 'reject' : 'delete',
    objects.flatMap(removal),
  );

export function toggleCrowd() {
  const crowd = !view.selection.every(({ annotation }) => annotation?.crowd);
  amend('set crowd', view.selection, () => ({ crowd }));
}

/**
 * Makes it the class of the selected objects, and of those drawn next.
 * @param {string} class_id
 */
export function chooseClass(class_id) {
  const others = view.selection.filter(({ classId }) => classId !== class_id);
  amend('change class', others, () => ({ class_id }));
  update({ activeClass: class_id });
}

/**
 * @param {Shown} object
 * @returns {Annotation}
 */
export function asAnnotation({ annotation, classId: class_id, outline, start }) {
  const proposed = { class_id, outline, start, model: state.proposals?.model_id ?? null };
  return annotation ?? { ...proposed, origin: 'accepted', crowd: false, attributes: {} };
}

/**
 * @param {string} id
 * @param {Annotation | null} before
 * @param {Annotation | null} after
 */
function annotationChange(id, before, after) {
  return { entity: /** @type {const} */ ('annotation'), id, image_id: imageId(), before, after };
}
