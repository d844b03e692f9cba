// The cluster's servers, and who owns what.
import { explain, get } from './api.js';
import { card, el, keyedList, scroller, setText } from './dom.js';
import { count, percent, plural, shards } from './format.js';
import { poll } from './poll.js';

const everyMillis = 2000;

/**
 * @template T
 * @typedef {[title: string, style: string, read: (item: T) => string][]} Columns
 */

/** @type {Columns<Api.Node>} */
const serverColumns = [
  ['Server', '', (n) => n.id + (n.self ? ' (this one)' : '')],
  ['URL', '', (n) => n.url],
  ['State', 'prose', (n) => n.problem ?? n.state + (n.leader ? ', leader' : '')],
  ['Load', 'number', (n) => (n.problem ? '' : percent(n.load))],
  ['Lag', 'number', (n) => (n.problem ? '' : count(n.lag))],
];

/** @type {Columns<Api.Holding & {node: string}>} */
const workColumns = [
  ['Query', '', (h) => h.query],
  ['Topology', '', (h) => h.topology],
  ['Server', '', (h) => h.node],
  ['Owns', 'prose', (h) => shards(h.topology, h.own)],
  ['Warm', 'prose', (h) => shards(h.topology, h.warm)],
  ['Warming', 'prose', (h) => shards(h.topology, h.warming)],
];

/**
 * @template T
 * @param {string} title
 * @param {Columns<T>} columns
 * @param {(item: T) => string} keyOf
 */
function listing(title, columns, keyOf) {
  const body = el('tbody');
  const show = keyedList(body, keyOf, () => {
    const cells = columns.map(([, style]) => el('td', { class: style }));
    return { element: el('tr', {}, ...cells), update: (item) => columns.forEach(([, , read], i) => setText(cells[i], read(item))) };
  });
  const head = el('tr', {}, ...columns.map(([name, style]) => el('th', { class: style === 'number' ? style : '' }, name)));
  return { element: card(title, scroller(title, el('table', {}, el('thead', {}, head), body))), show };
}

/** @param {AbortSignal} signal */
export function nodesPage(signal) {
  const summary = el('span', { class: 'muted grow', role: 'status' });
  const servers = listing('All servers', serverColumns, (n) => n.id);
  const work = listing('Who owns what', workColumns, (h) => `${h.node} ${h.query}`);
  poll(signal, everyMillis, async (run) => {
    /** @type {Api.Cluster} */
    const { nodes, wanted } = JSON.parse(await get('/nodes', run));
    const holdings = nodes.flatMap((n) => n.holdings.map((h) => ({ ...h, node: n.id })));
    servers.show(nodes);
    work.show(holdings.toSorted((a, b) => a.query.localeCompare(b.query)));
    work.element.hidden = !holdings.length;
    setText(summary, plural(nodes.length, 'server') + (wanted ? `; the load asks for ${count(wanted)}` : ''));
  }, (error) => setText(summary, explain(error)));
  return { element: el('div', { class: 'stack' }, el('div', { class: 'bar' }, el('h1', {}, 'Servers'), summary), servers.element, work.element) };
}
