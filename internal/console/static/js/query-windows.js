// A query's open windows, or its running totals, with their values so far.
import { explain, get, queryPath } from './api.js';
import { card, el, setText, toggle } from './dom.js';
import { count, moment } from './format.js';
import { rowsIn } from './json.js';
import { poll } from './poll.js';
import { rowTable } from './table.js';
import { timeline } from './timeline.js';

const maxRows = 500;
const everyMillis = 1000;

/** @type {(signal: AbortSignal, name: string) => HTMLElement} */
export function windowsSection(signal, name) {
  const key = el('input', { type: 'search', placeholder: 'VALUE or COLUMN=VALUE', size: 26, spellcheck: 'false' });
  const asOf = el('span', { class: 'muted grow' });
  const problem = el('p', { class: 'note problem', role: 'status' });
  const notes = el('p', { class: 'note' });
  const picture = timeline();
  const table = rowTable('Values so far');
  const windowsCard = card('Open windows', el('p', { class: 'muted' }, 'A window gives its rows when the watermark reaches its end.'), picture.element);
  const valuesCard = card('Values so far', table.element);
  windowsCard.hidden = valuesCard.hidden = true;

  /** @param {string} text an Inspection */
  function show(text) {
    /** @type {Api.Inspection} */
    const seen = JSON.parse(text);
    const rows = rowsIn(text, 'rows');
    const heldBack = new Set(seen.held_back);
    setText(asOf, `${seen.live ? 'As of' : 'The query is stopped. This is its last commit, at'} ${moment(seen.as_of)}`);
    setText(notes, [...(seen.notes ?? []), ...(seen.truncated ? [`Only the first ${count(rows.length)} rows are shown. Give a key to see others.`] : [])].join(' '));
    picture.draw(seen);
    table.show(seen.columns ?? [], rows.map((row, i) => ({ row, remark: heldBack.has(i) ? 'held back by HAVING' : undefined })));
    windowsCard.hidden = !seen.windows?.length;
    valuesCard.hidden = !rows.length;
  }

  /** @type {string | undefined} */
  let shownKey;
  const hold = toggle('Hold', () => refresh());
  const refresh = poll(signal, everyMillis, async (run) => {
    const wanted = key.value;
    if (hold.down() && wanted === shownKey) return;
    const options = new URLSearchParams({ limit: String(maxRows), ...(wanted && { key: wanted }) });
    show(await get(`${queryPath(name)}/windows?${options}`, run));
    shownKey = wanted;
    setText(problem, '');
  }, (error) => setText(problem, explain(error)));
  key.addEventListener('input', refresh);

  return el('div', { class: 'stack' }, el('div', { class: 'bar' }, el('label', {}, 'Key', key), asOf, hold.element), problem, notes, windowsCard, valuesCard);
}
