// Follows a query's committed rows, and reconnects by itself.
import { explain, follow, queryPath } from './api.js';
import { el, setText } from './dom.js';
import { poll } from './poll.js';
import { resultsView } from './results.js';

const rowsBack = 500;
const reconnectMillis = 2000;

/** @type {(signal: AbortSignal, name: string) => HTMLElement} */
export function resultsSection(signal, name) {
  const results = resultsView(signal);
  const problem = el('p', { class: 'note warning', role: 'status' });
  poll(signal, reconnectMillis, async (run) => {
    for await (const event of follow(`${queryPath(name)}/results?last=${rowsBack}`, run)) {
      if (event.kind === 'columns') setText(problem, '');
      results.take(event);
    }
  }, (error) => setText(problem, explain(error)));
  return el('section', { class: 'card' }, el('h2', {}, 'Committed rows'), problem, results.element);
}
