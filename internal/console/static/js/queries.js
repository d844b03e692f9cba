// Polls the status of every query for all the pages, and shows the banner while that fails.
import { Refusal, get } from './api.js';
import { announce, byId, setText } from './dom.js';
import { moment } from './format.js';
import { poll } from './poll.js';

const everyMillis = 1000;
const banner = byId('banner');

/** @type {Set<(queries: Api.Query[]) => void>} */
const watchers = new Set();
/** @type {Api.Query[] | undefined} */
let latest;
let answeredAt = 0;
let connected = false;

/** @param {AbortSignal} signal */
async function refresh(signal) {
  if (!connected) {
    /** @type {Api.Info} */
    const info = JSON.parse(await get('', signal));
    setText(byId('server'), `cluster ${info.cluster} · ${info.version} · times in UTC`);
  }
  /** @type {Api.Query[]} */
  const queries = JSON.parse(await get('/queries', signal)).queries ?? [];
  if (banner.textContent) announce('The server answers again.');
  setText(banner, '');
  [latest, answeredAt, connected] = [queries, Math.floor(Date.now() / 1000) * 1000, true];
  for (const watcher of watchers) watcher(queries);
}

/** @param {unknown} error */
function failed(error) {
  connected = false;
  const cause = error instanceof Refusal ? `The server says: ${error.message}.` : 'The server cannot be reached.';
  setText(banner, `${cause} Trying again every second.${latest ? ` What you see is from ${moment(answeredAt)} UTC.` : ''}`);
}

export const refreshQueries = poll(new AbortController().signal, everyMillis, refresh, failed);

/**
 * @param {AbortSignal} signal
 * @param {(queries: Api.Query[]) => void} watcher
 */
export function watchQueries(signal, watcher) {
  watchers.add(watcher);
  signal.addEventListener('abort', () => watchers.delete(watcher));
  if (latest) watcher(latest);
}
