// Edits that need an answer from the server. They run in the order they were made.

import { ServerError } from '../api.js';
import { complain } from '../panels/notices.js';
import { state, update } from './store.js';

const RETRY_MILLISECONDS = 700;
/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/**
 * While the server is away, the edit waits for it, unless it is `optional`.
 * @param {() => Promise<unknown>} edit Asks the server, then makes the edit.
 */
export function inTurn(edit, optional = false) {
  update({ asking: state.asking + 1 });
  queue = queue.then(async () => {
    for (;;) {
      try {
        await edit();
      } catch (error) {
        const away = error instanceof ServerError && error.status !== 422;
        if (away && !optional) {
          update({ waiting: true });
          await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
          continue;
        }
        if (!away) complain(error);
      }
      return update({ asking: state.asking - 1, waiting: false });
    }
  });
  return queue;
}

/** Resolves when no such edit is left. */
export async function settled() {
  for (let waited = null; waited !== queue; await waited) waited = queue;
}
