// The first page: every query, as a graph and as a table.
import { badge } from './badge.js';
import { card, el, keyedList, scroller, setText } from './dom.js';
import { count, plural, rate, waitingFor } from './format.js';
import { graph } from './graph.js';
import { queryLink } from './links.js';
import { watchQueries } from './queries.js';

const example = `CREATE STREAM clicks (page STRING) WITH (partitions = 1);

INSERT INTO clicks_per_page
SELECT page, window_end, COUNT(*) AS clicks
FROM clicks OVER (WINDOW 10 SECONDS)
GROUP BY page;`;

function emptyState() {
  const url = new URL('v1/streams/clicks', location.href);
  return card('No queries yet',
    el('p', {}, 'A query reads a topic and keeps writing its results to another. Submit this one in ', el('a', { href: '#/editor' }, 'the editor'),
      ', or from a file with ', el('code', {}, 'weir submit'), ':'),
    el('pre', {}, example),
    el('p', {}, 'Then send it an event:'),
    el('pre', {}, `curl --json '{"page": "/home"}' ${url.origin}${url.pathname}`));
}

/** @param {Api.Query} first */
function queryRow(first) {
  const state = badge();
  const waiting = el('td', { class: 'prose' });
  const [read, rows, lag] = [0, 1, 2].map(() => el('td', { class: 'number' }));
  const element = el('tr', {}, el('td', {}, el('a', { href: queryLink(first.name) }, first.name)), el('td', {}, state.element), waiting, read, rows, lag);
  /** @param {Api.Query} query */
  const update = (query) => {
    state.update(query.state);
    setText(waiting, waitingFor(query));
    setText(read, rate(query.rates.read));
    setText(rows, rate(query.rates.rows));
    setText(lag, count(query.lag));
  };
  return { element, update };
}

/** @param {Api.Query[]} queries */
function summarise(queries) {
  /** @type {Map<string, number>} */
  const states = new Map();
  for (const { state } of queries) states.set(state, (states.get(state) ?? 0) + 1);
  return `${plural(queries.length, 'query', 'queries')}: ${[...states].sort().map(([state, n]) => `${n} ${state}`).join(', ')}`;
}

/** @param {AbortSignal} signal */
export function overviewPage(signal) {
  const summary = el('span', { class: 'muted grow', role: 'status' });
  const filter = el('input', { type: 'search', placeholder: 'name, topic or state' });
  const filterLabel = el('label', { hidden: '' }, 'Filter', filter);
  const picture = graph();
  const body = el('tbody');
  const showRows = keyedList(body, (/** @type {Api.Query} */ query) => query.name, queryRow);
  const head = el('tr', {},
    ...['Query', 'State', 'Waiting for'].map((name) => el('th', {}, name)),
    ...['In/s', 'Out/s', 'Lag'].map((name) => el('th', { class: 'number' }, name)));
  const table = scroller('Queries', el('table', { class: 'queries' }, el('thead', {}, head), body));
  table.classList.add('tall');
  const filled = el('div', { class: 'stack', hidden: '' }, card('Topics and queries', picture.element), card('Queries', table));
  const empty = emptyState();
  empty.hidden = true;

  /** @type {Api.Query[]} */
  let all = [];
  function draw() {
    const wanted = filter.value.trim().toLowerCase();
    const queries = all.filter((query) => [query.name, query.state, query.target, ...(query.sources ?? [])].some((text) => text.toLowerCase().includes(wanted)));
    empty.hidden = all.length > 0;
    filterLabel.hidden = !all.length;
    filled.hidden = !queries.length;
    setText(summary, all.length ? summarise(all) + (wanted && `. The filter leaves ${queries.length || 'none'}.`) : '');
    picture.draw(queries);
    showRows(queries);
  }
  filter.addEventListener('input', draw);
  watchQueries(signal, (queries) => {
    all = queries;
    draw();
  });
  return { element: el('div', { class: 'stack' }, el('div', { class: 'bar' }, el('h1', {}, 'Overview'), summary, filterLabel), empty, filled) };
}
