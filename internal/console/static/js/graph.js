// Draws topics and queries, with their rates. It is one tab stop; the arrow keys move between queries.
import { badge } from './badge.js';
import { el, keyedList, setText, svg } from './dom.js';
import { rate } from './format.js';
import { layOut } from './layout.js';
import { queryLink } from './links.js';

/** @import {Cell} from './layout.js' */

// Topics are in the even layers, and queries in the odd.
const widths = [152, 208];
const gap = 52;
const rowHeight = 88;
const maxCurvedRows = 1;

/** @param {number} layer */
const left = (layer) => Math.ceil(layer / 2) * widths[0] + Math.floor(layer / 2) * widths[1] + layer * gap;
/** @param {number} layer */
const right = (layer) => left(layer) + widths[layer % 2];
/** @param {Cell} cell */
const middle = (cell) => (cell.row + 0.5) * rowHeight;

/** @type {Record<string, [number, number] | undefined>} */
const directions = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Crosses the gap between two layers. Long drops share a straight trunk, or a topic's many readers would fill the gap with ink.
 * @type {(from: Cell, to: Cell) => string}
 */
function bend(from, to) {
  const [x, y0, y1] = [left(to.layer), middle(from), middle(to)];
  if (Math.abs(to.row - from.row) <= maxCurvedRows) return `C${x - gap / 2} ${y0} ${x - gap * 0.7} ${y1} ${x - 8} ${y1}`;
  const trunk = x - gap / 2 - (from.row % 3) * 5;
  const turn = Math.sign(y1 - y0) * 10;
  return `H${trunk - 10}q10 0 10 ${turn}V${y1 - turn}q0 ${turn} 10 ${turn}`;
}

/** @param {Cell[]} edge */
function curve(edge) {
  const steps = edge.slice(1).map((to, i) => `${bend(edge[i], to)}H${to.kind === 'passage' ? right(to.layer) : left(to.layer) - 1}`);
  return `M${right(edge[0].layer)} ${middle(edge[0])}${steps.join('')}`;
}

/**
 * @param {Cell[]} cells
 * @param {Cell} from
 * @param {[number, number]} direction
 */
function nearest(cells, from, [across, down]) {
  /** @param {Cell} cell */
  const distance = (cell) => Math.abs(cell.layer - from.layer) + Math.abs(cell.row - from.row);
  return cells
    .filter((cell) => cell.kind === 'query' && (cell.layer - from.layer) * across + (cell.row - from.row) * down > 0)
    .filter((cell) => across || cell.layer === from.layer)
    .sort((a, b) => distance(a) - distance(b))[0];
}

export function graph() {
  const arrow = svg('marker', { id: 'arrow', markerUnits: 'userSpaceOnUse', markerWidth: 8, markerHeight: 8, refX: 7, refY: 4 }, svg('path', { d: 'M0 0L8 4L0 8z' }));
  const lines = svg('g');
  const boxes = el('div');
  const sheet = el('div', { class: 'graph' }, svg('svg', { 'aria-hidden': 'true' }, arrow, lines), boxes);

  /** @type {Map<string, Api.Query>} */
  let byName = new Map();
  let layout = layOut([]);
  let tabStop = '';
  /** @param {Cell} cell */
  const queryOf = (cell) => /** @type {Api.Query} */ (byName.get(cell.name));

  /** @param {Cell} first */
  function box(first) {
    const state = badge();
    const figures = el('span', { class: 'muted' });
    const element = first.kind === 'query'
      ? el('a', { class: 'node query', href: queryLink(first.name) }, el('strong', {}, first.name), state.element, figures)
      : el('div', { class: 'node topic', title: `Topic ${first.name}` }, el('span', {}, first.name), figures);
    element.dataset.name = first.name;
    /** @param {Cell} cell */
    const update = (cell) => {
      Object.assign(element.style, { left: `${left(cell.layer)}px`, top: `${middle(cell)}px`, width: `${widths[cell.layer % 2]}px` });
      if (cell.kind === 'topic') {
        const writers = [...byName.values()].filter((query) => query.target === cell.name);
        setText(figures, writers.length ? `${rate(writers.reduce((sum, query) => sum + query.rates.rows, 0))} rows/s` : 'input topic');
        return;
      }
      const query = queryOf(cell);
      element.tabIndex = cell.name === tabStop ? 0 : -1;
      element.title = `${query.name} reads ${query.sources?.join(', ')} and writes ${query.target}`;
      state.update(query.state);
      setText(figures, `${rate(query.rates.read)}/s in · ${rate(query.rates.rows)}/s out`);
    };
    return { element, update };
  }

  function line() {
    const element = svg('path', { 'marker-end': 'url(#arrow)' });
    /** @param {Cell[]} edge */
    const update = (edge) => {
      const flow = edge[0].kind === 'query' ? queryOf(edge[0]).rates.rows : queryOf(edge[edge.length - 1]).rates.read;
      element.setAttribute('d', curve(edge));
      element.classList.toggle('flowing', flow > 0);
    };
    return { element, update };
  }

  const showBoxes = keyedList(boxes, (/** @type {Cell} */ cell) => `${cell.kind} ${cell.name}`, box);
  const showLines = keyedList(lines, (/** @type {Cell[]} */ edge) => JSON.stringify([edge[0].kind, edge[0].name, edge[edge.length - 1].name]), line);

  boxes.addEventListener('focusin', (event) => {
    tabStop = /** @type {HTMLElement} */ (event.target).dataset.name ?? tabStop;
    showBoxes(layout.nodes);
  });
  boxes.addEventListener('keydown', (event) => {
    const direction = directions[event.key];
    const from = layout.nodes.find((cell) => cell.kind === 'query' && cell.name === tabStop);
    const to = direction && from && !event.altKey && !event.metaKey && nearest(layout.nodes, from, direction);
    if (!to) return;
    event.preventDefault();
    /** @type {HTMLElement} */ (boxes.children[layout.nodes.indexOf(to)]).focus();
  });

  /** @param {Api.Query[]} queries */
  function draw(queries) {
    byName = new Map(queries.map((query) => [query.name, query]));
    layout = layOut(queries);
    if (!byName.has(tabStop)) tabStop = layout.nodes.find((cell) => cell.kind === 'query' && cell.layer === 1)?.name ?? '';
    Object.assign(sheet.style, { width: `${right(Math.max(layout.layers - 1, 0))}px`, height: `${layout.rows * rowHeight}px` });
    showBoxes(layout.nodes);
    showLines(layout.edges);
  }
  const label = 'Graph of topics and queries. The arrow keys move between queries.';
  return { element: el('div', { class: 'scroll', role: 'group', 'aria-label': label }, sheet), draw };
}
