// A query's figures: charts, counts, partitions and its SQL.
import { card, el, keyedList, scroller, setText } from './dom.js';
import { bytes, count, duration, moment, percent } from './format.js';
import { watchQueries } from './queries.js';
import { sampleCharts } from './query-charts.js';

const maxPartitions = 200;

/** @typedef {Record<string, (query: Api.Query) => string>} Facts */

/** @type {(name: Api.Fate) => (query: Api.Query) => string} */
const fate = (name) => (query) => count(query.records[name]);

/** @type {Record<string, Facts>} */
const panels = {
  Records: {
    Read: fate('read'),
    Used: fate('used'),
    Filtered: fate('filtered'),
    Late: fate('late'),
    Malformed: fate('malformed'),
    Future: fate('future'),
    Error: fate('error'),
    Tombstone: fate('tombstone'),
  },
  'Output and batches': {
    'Rows written': fate('rows'),
    'Rows that failed': fate('failed_rows'),
    'Records that missed some windows': fate('partly_late'),
    'Batch interval': ({ batches }) => duration(batches.interval_ms) + (batches.auto ? ' (auto)' : ''),
    'Closed by batch_size': ({ batches }) => count(batches.closed_by.batch_size),
    'Closed by max_delay': ({ batches }) => count(batches.closed_by.max_delay),
    'Closed by a limit of weir': ({ batches }) => count(batches.closed_by.limit),
  },
  State: {
    Topology: (query) => query.topology,
    Servers: ({ owners }) => (owners.length > 2 ? count(owners.length) : owners.map(({ node }) => node).join(', ') || 'none'),
    Watermark: (query) => moment(query.watermark),
    'Partial results': (query) => count(query.state_size.partials),
    'Committed size': (query) => bytes(query.state_size.bytes),
    'In memory': ({ state_size: size }) => (size.memory_limit_bytes ? `${bytes(size.memory_bytes)} of ${bytes(size.memory_limit_bytes)}` : 'none'),
    Spilled: (query) => bytes(query.state_size.spilled_bytes),
    'On disk': (query) => bytes(query.state_size.disk_bytes),
    'Cache hit rate': ({ state_size: size }) => (size.cache_hit_rate === undefined ? 'none yet' : percent(size.cache_hit_rate)),
    Recoveries: (query) => count(query.restarts),
  },
};

/** @type {[title: string, style: string, read: (partition: Api.Partition) => string][]} */
const partitionColumns = [
  ['Topic', '', (p) => p.topic],
  ['Partition', 'number', (p) => String(p.partition)],
  ['State', '', (p) => p.state],
  ['Next offset', 'number', (p) => count(p.offset)],
  ['End', 'number', (p) => count(p.end)],
  ['Lag', 'number', (p) => count(p.lag)],
  ['Watermark', '', (p) => moment(p.watermark)],
];

/** @param {[string, Facts]} panel */
function factList([title, facts]) {
  const entries = Object.entries(facts).map(([label, read]) => ({ label, read, value: el('dd') }));
  const element = card(title, el('dl', { class: 'facts' }, ...entries.flatMap(({ label, value }) => [el('dt', {}, label), value])));
  /** @param {Api.Query} query */
  const update = (query) => entries.forEach(({ read, value }) => setText(value, read(query)));
  return { element, update };
}

function partitionTable() {
  const body = el('tbody');
  const showRows = keyedList(body, (/** @type {Api.Partition} */ p) => `${p.partition} ${p.topic}`, () => {
    const cells = partitionColumns.map(([, style]) => el('td', { class: style }));
    return { element: el('tr', {}, ...cells), update: (partition) => partitionColumns.forEach(([, , read], i) => setText(cells[i], read(partition))) };
  });
  const head = el('tr', {}, ...partitionColumns.map(([title, style]) => el('th', { class: style }, title)));
  const table = scroller('Partitions', el('table', {}, el('thead', {}, head), body));
  const caption = el('p', { class: 'muted' });
  /** @param {Api.Query} query */
  function update(query) {
    const all = query.partitions ?? [];
    const cut = all.length > maxPartitions;
    showRows(cut ? all.toSorted((a, b) => b.lag - a.lag).slice(0, maxPartitions) : all);
    table.hidden = !all.length;
    setText(caption, cut ? `These are the ${maxPartitions} of ${count(all.length)} with the most lag.` : all.length ? '' : 'It is reading no partitions.');
  }
  return { element: card('Partitions', table, caption), update };
}

/** @type {(signal: AbortSignal, name: string) => HTMLElement} */
export function statusSection(signal, name) {
  const lists = Object.entries(panels).map(factList);
  const partitions = partitionTable();
  const sql = el('pre');
  watchQueries(signal, (queries) => {
    const query = queries.find((candidate) => candidate.name === name);
    if (!query) return;
    for (const part of [...lists, partitions]) part.update(query);
    setText(sql, query.sql);
  });
  return el('div', { class: 'stack' }, ...sampleCharts(signal, name), card('SQL', sql),
    el('div', { class: 'columns' }, ...lists.map(({ element }) => element)), partitions.element);
}
