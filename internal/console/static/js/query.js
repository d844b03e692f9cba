// One query's page: what it waits for, its controls, and one section at a time.
import { badge } from './badge.js';
import { controls } from './controls.js';
import { announce, el, markCurrent, setText } from './dom.js';
import { count, moment, waitingFor } from './format.js';
import { queryLink } from './links.js';
import { outcomeView } from './outcome.js';
import { refreshQueries, watchQueries } from './queries.js';
import { deadLettersSection } from './query-dead-letters.js';
import { resultsSection } from './query-results.js';
import { statusSection } from './query-status.js';
import { windowsSection } from './query-windows.js';

const sections = [
  { path: '', title: 'Status', make: statusSection },
  { path: 'results', title: 'Results', make: resultsSection },
  { path: 'windows', title: 'Windows', make: windowsSection },
  { path: 'dead-letters', title: 'Dead letters', make: deadLettersSection },
];

/**
 * @param {AbortSignal} signal
 * @param {string} name
 */
export function queryPage(signal, name) {
  const state = badge();
  const route = el('p', { class: 'muted grow' });
  const outcome = el('div', { class: 'card', role: 'status' });
  const buttons = controls(name, (text) => {
    outcome.replaceChildren(...outcomeView(text));
    refreshQueries();
  });
  const waiting = el('p', { class: 'waiting' });
  const lastError = el('p', { class: 'note' });
  const links = sections.map(({ path, title }) => el('a', { href: queryLink(name, path) }, title));
  const nav = el('nav', { class: 'tabs', 'aria-label': 'Sections' }, ...links);
  const content = el('div');
  const details = el('div', { class: 'stack' }, el('section', { class: 'note' }, el('h2', {}, 'What it waits for'), waiting), lastError, nav, content);
  const missing = el('p', { class: 'note' }, 'There is no query of this name. ', el('a', { href: '#/' }, 'See those that there are.'));
  details.hidden = missing.hidden = buttons.element.hidden = true;

  /** @type {Api.Query | undefined} */
  let query;
  let section = sections[0];
  let leaveSection = new AbortController();
  signal.addEventListener('abort', () => leaveSection.abort());

  function openSection() {
    leaveSection.abort();
    leaveSection = new AbortController();
    markCurrent(nav, queryLink(name, section.path));
    content.replaceChildren(query ? section.make(leaveSection.signal, name) : '');
  }

  watchQueries(signal, (queries) => {
    const before = query;
    query = queries.find((candidate) => candidate.name === name);
    details.hidden = buttons.element.hidden = state.element.hidden = route.hidden = !query;
    missing.hidden = Boolean(query);
    if (!before !== !query) openSection();
    if (!query) return;
    if (before && before.state !== query.state) announce(`${name} is now ${query.state}. ${waitingFor(query)}`);
    state.update(query.state);
    buttons.update(query.state);
    setText(route, `${query.sources?.join(', ')} → ${query.target}`);
    setText(waiting, waitingFor(query));
    setText(lastError, query.last_error ? `Last error, at ${moment(query.last_error.time)}: ${query.last_error.message}` : '');
    lastError.className = `note ${query.state === 'failed' ? 'problem' : 'warning'}`;
    const { late, malformed, future, error, failed_rows: failedRows } = query.records;
    const dead = late + malformed + future + error + failedRows;
    setText(links[3], sections[3].title + (dead ? ` (${count(dead)})` : ''));
  });

  /** @param {string} path */
  function show(path) {
    section = sections.find((candidate) => candidate.path === path) ?? sections[0];
    openSection();
  }
  const heading = el('div', { class: 'bar' }, el('h1', {}, name), state.element, route, buttons.element);
  return { element: el('div', { class: 'stack' }, heading, outcome, missing, details), show };
}
