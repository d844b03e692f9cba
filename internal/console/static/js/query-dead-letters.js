// The latest records that a query could not use.
import { explain, get, queryPath } from './api.js';
import { card, el, setText } from './dom.js';
import { rowsIn, shown } from './json.js';
import { poll } from './poll.js';
import { rowTable } from './table.js';

/** @import {Row} from './json.js' */

const maxLetters = 50;
const everyMillis = 3000;
const columns = ['reason', 'detail', 'from', 'record'].map((name) => ({ name, type: 'STRING' }));

/** @param {Row} letter */
function toLine(letter) {
  /** @param {string} name */
  const field = (name) => shown(letter.get(name));
  const place = ['partition', 'offset', 'line'].filter((name) => letter.has(name)).map((name) => `${name} ${field(name)}`);
  const row = new Map(letter).set('from', JSON.stringify([field('source') ?? [], place].flat().join(', ')));
  if (letter.has('record_base64')) row.set('record', JSON.stringify(`base64: ${field('record_base64')}`));
  return { row, remark: field('truncated') === 'true' ? `cut from ${field('record_bytes')} bytes` : undefined };
}

/** @type {(signal: AbortSignal, name: string) => HTMLElement} */
export function deadLettersSection(signal, name) {
  const problem = el('p', { class: 'note warning', role: 'status' });
  const caption = el('p', { class: 'muted' });
  const table = rowTable('Dead letters');
  table.element.hidden = true;
  poll(signal, everyMillis, async (run) => {
    const letters = rowsIn(await get(`${queryPath(name)}/dead-letters?limit=${maxLetters}`, run), 'dead_letters');
    setText(problem, '');
    setText(caption, letters.length
      ? `Newest first, up to ${maxLetters}.`
      : 'There are none. A record comes here if it is late, malformed or from the future, or if it causes an error.');
    table.element.hidden = !letters.length;
    table.show(columns, letters.reverse().map(toLine));
  }, (error) => setText(problem, explain(error)));
  return card('Dead letters', problem, caption, table.element);
}
