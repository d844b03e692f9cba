// Charts of a query's last few minutes.
import { explain, get, queryPath } from './api.js';
import { chart } from './chart.js';
import { card, el, setText } from './dom.js';
import { compact, count, duration, rate } from './format.js';
import { poll } from './poll.js';

const everyMillis = 2000;

/** @type {{title: string, axis: (n: number) => string, text: (n: number) => string, lines: Record<string, (sample: Api.Sample) => number>}[]} */
const figures = [
  { title: 'Rate per second', axis: compact, text: rate, lines: { 'Records in': (s) => s.rates.read, 'Rows out': (s) => s.rates.rows } },
  { title: 'Lag', axis: compact, text: count, lines: { 'Offsets left to read': (s) => s.lag } },
  { title: 'Delay', axis: duration, text: duration, lines: { 'Longest wait for a commit': (s) => s.delay_ms } },
];

/** @type {(signal: AbortSignal, name: string) => HTMLElement[]} */
export function sampleCharts(signal, name) {
  const charts = figures.map(({ title, axis }) => chart(signal, { label: `${title}, over the last few minutes`, height: 150, format: axis }));
  const problem = el('p', { class: 'note warning' });
  poll(signal, everyMillis, async (run) => {
    /** @type {Api.Sample[]} */
    const samples = JSON.parse(await get(`${queryPath(name)}/samples`, run)).samples ?? [];
    setText(problem, '');
    const xs = samples.map(({ time }) => Date.parse(time));
    figures.forEach(({ lines, text }, i) => {
      const series = Object.entries(lines).map(([label, read], style) => ({ label, style, values: samples.map(read), texts: samples.map(read).map(text) }));
      charts[i].draw({ xs, timed: true, series });
    });
  }, (error) => setText(problem, explain(error)));
  return [problem, el('div', { class: 'columns' }, ...figures.map(({ title }, i) => card(title, charts[i].element)))];
}
