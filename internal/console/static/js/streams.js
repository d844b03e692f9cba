// Lists the catalog's streams and their columns, beside the editor.
import { explain, get } from './api.js';
import { button, card, el, keyedList, setText } from './dom.js';
import { poll } from './poll.js';
import { quoteName } from './sql-text.js';

const everyMillis = 5000;

/**
 * @param {AbortSignal} signal
 * @param {(sql: string) => void} insert
 */
export function streamList(signal, insert) {
  const list = el('div', { class: 'streams' });
  const caption = el('p', { class: 'muted' });
  const show = keyedList(list, (/** @type {Api.Stream} */ { name, topic, columns }) => JSON.stringify([name, topic, columns]), ({ name, topic, columns }) => ({
    element: el('details', {},
      el('summary', {}, name),
      topic === name ? '' : el('p', { class: 'muted' }, `Topic ${topic}`),
      el('dl', { class: 'facts' }, ...(columns ?? []).flatMap((column) => [el('dt', {}, column.name), el('dd', {}, el('code', {}, column.type))])),
      button('Write a SELECT', () => insert(`SELECT * FROM ${quoteName(name)} LIMIT 100;\n`))),
  }));
  const refresh = poll(signal, everyMillis, async (run) => {
    /** @type {Api.Stream[]} */
    const streams = JSON.parse(await get('/streams', run)).streams ?? [];
    show(streams);
    setText(caption, streams.length ? '' : 'None yet. Submit a CREATE STREAM to declare one.');
  }, (error) => setText(caption, explain(error)));
  return { element: card('Streams', list, caption), refresh };
}
