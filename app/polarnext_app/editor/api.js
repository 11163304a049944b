// Requests to the open project.

export class ServerError extends Error {
  /**
   * @param {number} status
   * @param {{message?: string, current?: Record<string, any>}} body
   */
  constructor(status, body) {
    super(body.message ?? `The server answered with error ${status}.`);
    this.status = status;
    /** After a conflict: what is stored, by the index of each change that clashed. */
    this.current = body.current ?? null;
  }
}

export let projectKey = '';

/** Joins the project that this tab had before a reload, or else the server's latest. */
export async function connect() {
  const wanted = new URLSearchParams(location.search).get('project') ?? '';
  const stillOpen = /^[0-9a-f]{24}$/.test(wanted) && (await fetch(`/editor-api/${wanted}`)).ok;
  projectKey = stillOpen ? wanted : await (await fetch('/editor-api/latest')).json();
  if (!stillOpen) remember({ project: projectKey, image: '' });
}

/**
 * Keeps the place in the address, so that a reload returns to it.
 * @param {Record<string, string>} place
 */
export function remember(place) {
  const address = new URL(location.href);
  for (const [name, value] of Object.entries(place)) address.searchParams.set(name, value);
  history.replaceState(null, '', address);
}

/** @param {string} path */
export const addressOf = (path) => `/editor-api/${projectKey}${path}`;

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function request(path, options) {
  const response = await fetch(addressOf(path), options).catch(() => {
    throw new ServerError(0, { message: 'The server cannot be reached.' });
  });
  if (!response.ok) throw new ServerError(response.status, await response.json().catch(() => ({})));
  return response;
}

/** @param {string} path */
export const get = async (path) => (await request(path)).json();

/**
 * @param {string} path
 * @param {object} [body]
 */
export async function post(path, body = {}) {
  const headers = { 'Content-Type': 'application/json' };
  return (await request(path, { method: 'POST', headers, body: JSON.stringify(body) })).json();
}
