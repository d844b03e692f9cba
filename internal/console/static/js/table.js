// A table of rows, with every value as the server wrote it.
import { el, scroller, setText } from './dom.js';
import { shown } from './json.js';

/** @import {Row} from './json.js' */

/**
 * A remark follows the row's values, or takes their place if there is no row.
 * @typedef {{row?: Row, remark?: string}} Line
 */

const maxColumns = 100;
const maxCellCharacters = 2000;
const longCellCharacters = 60;

/** @param {Api.Column} column */
export const isNumeric = (column) => /^(BIGINT|DOUBLE|NUMBER|DECIMAL)/.test(column.type);

/** @type {(cell: HTMLElement, column: Api.Column, json: string | undefined) => void} */
function fillCell(cell, column, json) {
  const text = shown(json);
  const style = isNumeric(column) ? 'number' : (text?.length ?? 0) > longCellCharacters ? 'prose' : '';
  cell.className = text === null ? `${style} absent` : style;
  setText(cell, text === null ? 'NULL' : text.length > maxCellCharacters ? `${text.slice(0, maxCellCharacters)}…` : text);
}

/** @type {(tr: HTMLTableRowElement, columns: Api.Column[], line: Line) => HTMLTableRowElement} */
function fillRow(tr, columns, { row, remark }) {
  const values = row ? columns.slice(0, maxColumns) : [];
  const cells = values.length + (remark ? 1 : 0);
  while (tr.cells.length > cells) tr.deleteCell(-1);
  while (tr.cells.length < cells) tr.insertCell();
  values.forEach((column, i) => fillCell(tr.cells[i], column, row?.get(column.name)));
  if (remark) {
    const cell = tr.cells[cells - 1];
    setText(cell, remark);
    cell.className = 'aside';
    if (!row) cell.colSpan = Math.min(columns.length, maxColumns);
  }
  return tr;
}

/** @param {string} label */
export function rowTable(label) {
  const head = el('tr');
  const body = el('tbody');
  const element = scroller(label, el('table', { class: 'rows' }, el('thead', {}, head), body));

  /**
   * Replaces every row, in place.
   * @param {Api.Column[]} columns
   * @param {Line[]} lines
   */
  function show(columns, lines) {
    head.replaceChildren(...columns.slice(0, maxColumns).map((column) => el('th', { class: isNumeric(column) ? 'number' : '', title: column.type }, column.name)));
    if (columns.length > maxColumns) head.append(el('th', {}, `and ${columns.length - maxColumns} more`));
    while (body.rows.length > lines.length) body.deleteRow(-1);
    lines.forEach((line, i) => fillRow(body.rows[i] ?? body.insertRow(), columns, line));
  }

  let following = true;
  element.addEventListener('scroll', () => {
    following = element.scrollHeight - element.scrollTop - element.clientHeight < 8;
  });

  /**
   * Adds rows and drops the oldest. The view follows them unless the reader has scrolled up.
   * @param {Api.Column[]} columns
   * @param {Line[]} lines
   * @param {number} most
   */
  function append(columns, lines, most) {
    body.append(...lines.slice(-most).map((line) => fillRow(el('tr'), columns, line)));
    while (body.rows.length > most) body.deleteRow(0);
    if (following) element.scrollTop = element.scrollHeight;
  }
  return { element, show, append };
}
