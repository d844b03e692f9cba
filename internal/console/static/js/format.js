// Writes figures for people. Times are in UTC, as in everything else that weir prints.

const whole = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });

/** @param {number} n */
export const count = (n) => whole.format(n);

/** @param {number} n */
export const compact = (n) => short.format(n);

/** @param {number} perSecond */
export const rate = (perSecond) => (perSecond > 0 && perSecond < 0.1 ? '<0.1' : compact(Math.round(perSecond * 10) / 10));

/** @type {(n: number, one: string, many?: string) => string} */
export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

/** @type {(n: number, units: [number, string][]) => string} */
function scaled(n, units) {
  const [size, unit] = units.findLast(([least]) => Math.abs(n) >= least) ?? units[0];
  return `${Number((n / size).toFixed(1))} ${unit}`;
}

/** @param {number} n */
export const bytes = (n) => scaled(n, [[1, 'B'], [2 ** 10, 'KiB'], [2 ** 20, 'MiB'], [2 ** 30, 'GiB'], [2 ** 40, 'TiB']]);

/** @param {number} share from 0 to 1. Only all of it is 100%. */
export const percent = (share) => `${Math.floor(share * 1000) / 10}%`;

/** @param {number} millis */
export const duration = (millis) => scaled(millis, [[1, 'ms'], [1e3, 's'], [6e4, 'min'], [36e5, 'h'], [864e5, 'd']]);

/** @param {string | number | undefined} time as the API writes it, or in milliseconds */
export function moment(time) {
  if (time === undefined) return 'none yet';
  const text = typeof time === 'number' ? new Date(time).toISOString() : time;
  return text.replace('T', ' ').replace(/(\.000)?Z$/, '');
}

/** @param {string | number} time */
export const clock = (time) => moment(time).split(' ')[1];

/**
 * What a query waits for, with its times made short. In other states the sentence may quote a record, which must stay as it is.
 * @param {Pick<Api.Query, 'state' | 'waiting_for'>} query
 * @param {Date} now
 */
export function waitingFor({ state, waiting_for: sentence }, now = new Date()) {
  if (state !== 'running') return sentence;
  const today = now.toISOString().slice(0, 10);
  return sentence.replace(/\d{4}-\d\d-\d\dT[\d:.]{12}Z/g, (time) => (time.startsWith(today) ? clock(time) : moment(time)));
}

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * Writes runs as ranges: 0-3, 8.
 * @type {(topology: string, list: number[]) => string}
 */
export function shards(topology, list) {
  if (topology === 'single') return list.length ? 'all' : '';
  const firsts = list.filter((shard, i) => list[i - 1] !== shard - 1);
  const lasts = list.filter((shard, i) => list[i + 1] !== shard + 1);
  return firsts.map((first, i) => (first === lasts[i] ? `${first}` : `${first}-${lasts[i]}`)).join(', ');
}
