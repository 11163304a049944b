// Applying and inverting operations. Nothing here changes its arguments.

/** @import { Change, ImageState, ObjectClass, Operation, Status } from '../types.js' */

/** @type {Partial<Record<Status, Status>>} The store's rule, foreseen while an edit is on its way. */
const STATUS_AFTER_EDIT = { new: 'started', skipped: 'started', approved: 'finished' };

/** 96 random bits. */
export function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(12));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/**
 * @param {ImageState} shown
 * @param {Operation} operation
 * @returns {ImageState}
 */
export function applyToImage(shown, operation) {
  const changes = operation.changes.filter((change) => change.image_id === shown.image.id);
  if (!changes.length) return shown;
  const [annotations, rejections] = [{ ...shown.annotations }, { ...shown.rejections }];
  const regions = changes.some(({ entity }) => entity === 'region')
    ? { ...shown.regions }
    : shown.regions;
  const edited = changes.some((change) => change.entity === 'annotation');
  let status = (edited && STATUS_AFTER_EDIT[shown.image.status]) || shown.image.status;
  let { comment } = shown.image;
  for (const change of changes) {
    if (change.entity === 'annotation') put(annotations, change.id, change.after);
    if (change.entity === 'rejection') put(rejections, change.id, change.after);
    if (change.entity === 'region') put(regions, change.id, change.after);
    if (change.entity === 'status') [status, comment] = [change.after, change.comment || comment];
  }
  return { ...shown, annotations, rejections, regions, image: { ...shown.image, status, comment } };
}

/**
 * @param {Record<string, ObjectClass>} classes
 * @param {Operation} operation
 */
export function applyToClasses(classes, operation) {
  const result = { ...classes };
  for (const change of operation.changes) {
    if (change.entity === 'class') put(result, change.id, change.after);
  }
  return result;
}

/**
 * @param {Change[]} changes
 * @returns {Change[]}
 */
export const inverse = (changes) =>
  changes.map((change) =>
    Object.assign({}, change, { before: change.after, after: change.before }),
  );

/**
 * @template Value
 * @param {Record<string, Value>} records
 * @param {string} id
 * @param {Value | null} value
 */
function put(records, id, value) {
  if (value) records[id] = value;
  else delete records[id];
}
