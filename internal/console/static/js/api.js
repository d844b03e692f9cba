// Calls the server. Paths are relative, so that a proxy can put weir under a prefix.
import { readEvents } from './events.js';
import { replaceToken, token } from './token.js';

const readTimeoutMillis = 10_000;

/** The server's own "no". Any other error means that it was not reached. */
export class Refusal extends Error {
  /** @param {Api.Error} detail */
  constructor(detail) {
    super(detail.message);
    this.detail = detail;
  }
}

/** @param {unknown} error */
export const explain = (error) => (error instanceof Refusal ? error.message : 'The server cannot be reached.');

/** @param {string} name */
export const queryPath = (name) => `/queries/${encodeURIComponent(name)}`;

/**
 * @param {string} method
 * @param {string} path under /v1
 * @param {{body?: object, signal?: AbortSignal, timeout?: number}} options
 */
async function send(method, path, { body, signal, timeout }) {
  for (;;) {
    const sent = token();
    const headers = new Headers();
    if (sent !== null) headers.set('Authorization', `Bearer ${sent}`);
    if (body) headers.set('Content-Type', 'application/json');
    const signals = [signal ?? [], timeout ? AbortSignal.timeout(timeout) : []].flat();
    const response = await fetch(`v1${path}`, { method, headers, body: JSON.stringify(body), cache: 'no-store', signal: AbortSignal.any(signals) });
    if (response.ok) return response;
    const detail = await response.json().then((answer) => answer?.error, () => undefined);
    if (response.status !== 401) throw detail?.message ? new Refusal(detail) : new Error(`HTTP status ${response.status}`);
    await replaceToken(sent);
  }
}

/**
 * Gives text, since rows must not pass through JSON.parse.
 * @type {(path: string, signal?: AbortSignal) => Promise<string>}
 */
export const get = async (path, signal) => (await send('GET', path, { signal, timeout: readTimeoutMillis })).text();

/** @type {(method: string, path: string, body?: object) => Promise<string>} */
export const change = async (method, path, body) => (await send(method, path, { body })).text();

/**
 * Gives a route's events, and throws the error that ends them.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {object} [body]
 */
export async function* follow(path, signal, body) {
  const response = await send(body ? 'POST' : 'GET', path, { body, signal });
  if (!response.body) return;
  for await (const event of readEvents(response.body)) {
    signal.throwIfAborted();
    if (event.kind === 'error') throw new Refusal(JSON.parse(event.data));
    yield event;
  }
}
