// Getting every edit to the server: in order, exactly once, and across reloads and outages.

import { post, projectKey, ServerError } from '../api.js';
import { applyToClasses, applyToImage, newId } from './changes.js';
import { state, update } from './store.js';

/** @import { Change, Operation, Receipt } from '../types.js' */

const RETRY_MILLISECONDS = 1000;
/** @type {Promise<void> | null} */
let sending = null;
let receipts = 0;
let lastStamp = 0;

/** One storage key an operation, so that two tabs never overwrite each other's. */
const storageKey = (id = '') => `polarnext/${projectKey}/${id}`;

/** Takes up what an earlier page left unsent. Should that page still be open, a repeat is safe. */
export function resumeOutbox() {
  const left = Object.entries(localStorage)
    .filter(([key]) => key.startsWith(storageKey()))
    .map(([, text]) => JSON.parse(text))
    .sort((first, second) => first.stamp - second.stamp);
  update({ outbox: left.map((entry) => entry.operation) });
  flush();
}

/**
 * @param {string} kind
 * @param {Change[]} changes
 */
export function send(kind, changes) {
  const base_revision = state.confirmed?.image.revision ?? 0;
  const operation = { id: newId(), kind, base_revision, changes };
  lastStamp = Math.max(lastStamp + 1, Date.now());
  try {
    localStorage.setItem(storageKey(operation.id), JSON.stringify({ stamp: lastStamp, operation }));
  } catch {
    // Storage is full. The edit is still sent, and the page warns before closing until it is.
  }
  update({ outbox: [...state.outbox, operation] });
  flush();
}

/** Resolves once all is saved, or sending has run into trouble. */
export function flush() {
  sending ??= sendAll().finally(() => {
    sending = null;
    if (state.outbox.length && !state.refusal)
      setTimeout(flush, state.trouble ? RETRY_MILLISECONDS : 0);
  });
  return sending;
}

/**
 * Reads from the server, again if an edit was confirmed meanwhile, which the answer might lack.
 * @template Answer
 * @param {() => Promise<Answer>} read
 */
export async function fresh(read) {
  for (;;) {
    const before = receipts;
    const answer = await read();
    if (before === receipts) return answer;
  }
}

/** Settles a conflict by sending the refused edit over what is stored now. */
export function keepMine() {
  const [refused, ...rest] = state.outbox;
  const current = state.refusal?.current ?? {};
  const changes = refused.changes.map((change, index) =>
    index in current ? { ...change, before: current[index] } : change,
  );
  update({ outbox: [{ ...refused, changes }, ...rest], refusal: null });
  flush();
}

export function dropMine() {
  localStorage.removeItem(storageKey(state.outbox[0].id));
  update({ outbox: state.outbox.slice(1), refusal: null });
  flush();
}

async function sendAll() {
  while (state.outbox.length && !state.refusal) {
    const [operation] = state.outbox;
    try {
      confirm(operation, await post('/operations', operation));
    } catch (error) {
      const refused = error instanceof ServerError && [409, 422].includes(error.status);
      update(refused ? { refusal: error } : { trouble: /** @type {Error} */ (error).message });
      return;
    }
  }
}

/**
 * @param {Operation} operation
 * @param {Receipt} receipt
 */
function confirm(operation, receipt) {
  receipts += 1;
  localStorage.removeItem(storageKey(operation.id));
  const { overview } = state;
  let confirmed = state.confirmed && applyToImage(state.confirmed, operation);
  // After someone else's change the revision stays behind, which makes the next poll reload.
  if (confirmed && confirmed !== state.confirmed && !receipt.stale) {
    confirmed = { ...confirmed, image: { ...confirmed.image, revision: receipt.revision } };
  }
  update({
    confirmed,
    overview: overview && { ...overview, classes: applyToClasses(overview.classes, operation) },
    outbox: state.outbox.slice(1),
    trouble: '',
  });
}
