// Shows what a script or a control did, and the answers to SHOW, DESCRIBE and EXPLAIN.
import { el } from './dom.js';
import { capital } from './format.js';
import { fields, items, rowsIn } from './json.js';
import { queryLink } from './links.js';
import { rowTable } from './table.js';

/** @type {(change: Api.Change, dryRun: boolean) => HTMLElement} */
function describe({ kind, name, action, detail }, dryRun) {
  const exists = kind === 'query' && !dryRun && action !== 'dropped';
  return el('li', {}, `${capital(kind)} `, exists ? el('a', { href: queryLink(name) }, name) : el('strong', {}, name),
    ` ${dryRun ? 'would be' : 'was'} ${action}${detail ? `: ${detail}` : '.'}`);
}

/** @param {string} text an Answer */
function answer(text) {
  /** @type {Api.Answer} */
  const { text: prose, columns } = JSON.parse(text);
  if (!columns) return el('pre', {}, prose ?? '');
  const rows = rowsIn(text, 'rows');
  const table = rowTable('Answer');
  table.show(columns, rows.map((row) => ({ row })));
  return rows.length ? table.element : el('p', { class: 'muted' }, 'There are none.');
}

/**
 * @param {string} text an Outcome
 * @returns {HTMLElement[]}
 */
export function outcomeView(text) {
  /** @type {Api.Outcome} */
  const { changes, warnings, dry_run: dryRun } = JSON.parse(text);
  return [
    ...(changes?.length ? [el('ul', { class: 'changes' }, ...changes.map((change) => describe(change, dryRun)))] : []),
    ...(warnings ?? []).map((warning) => el('p', { class: 'note warning' }, warning)),
    ...items(fields(text).get('answers')).map(answer),
  ];
}
