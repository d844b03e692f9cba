// Charts one numeric column of results, with the choices of what to draw.
import { chart, maxSeries } from './chart.js';
import { el, setText } from './dom.js';
import { count } from './format.js';
import { toSeries } from './series.js';
import { isNumeric } from './table.js';

/**
 * @param {string} label
 * @param {[text: string, value: string][]} options
 */
function picker(label, options) {
  const select = el('select', { 'aria-label': label }, ...options.map(([text, value]) => el('option', { value }, text)));
  return { element: el('label', {}, label, select), select };
}

/**
 * @param {AbortSignal} signal
 * @param {Api.Column[]} columns
 * @param {() => void} changed
 */
export function resultChart(signal, columns, changed) {
  /** @param {(column: Api.Column) => boolean} test */
  const named = (test) => columns.filter(test).map(({ name }) => name);
  const numbers = named(isNumeric);
  const times = named(({ type }) => type === 'TIMESTAMP');
  const labels = named((column) => !isNumeric(column) && column.type !== 'TIMESTAMP');
  if (!numbers.length) return { element: el('p', { class: 'muted' }, 'There is no numeric column to chart.'), draw() {} };

  // A first column that is a number, and is followed by more, is most likely the key.
  const keys = labels.length || numbers.length < 2 || numbers[0] !== columns[0].name ? labels : [numbers[0]];
  const groupings = [keys, ...[...labels, ...numbers].map((name) => [name]), []];
  const value = picker('Draw', numbers.map((name) => [name, name]));
  const over = picker('over', [['arrival', ''], ...times.map((name) => /** @type {[string, string]} */ ([name, name]))]);
  const by = picker('with a line for each', [...new Map(groupings.map((names) => [names.join(', ') || '(one line)', JSON.stringify(names)]))]);
  value.select.value = numbers.find((name) => !keys.includes(name)) ?? numbers[0];
  over.select.value = times.find((name) => name === 'window_end') ?? '';
  const choices = el('div', { class: 'bar' }, value.element, over.element, by.element);
  choices.addEventListener('change', changed);

  const plot = chart(signal, { label: 'Chart of the results. The table has the same values.', height: 320 });
  const caption = el('p', { class: 'muted' });

  /**
   * A group keeps its style for as long as it is drawn.
   * @type {(string | undefined)[]}
   */
  let owners = Array(maxSeries).fill(undefined);

  /** @param {Parameters<typeof toSeries>[0]} arrivals */
  function draw(arrivals) {
    const { xs, series, groups } = toSeries(arrivals, { value: value.select.value, over: over.select.value, groups: JSON.parse(by.select.value), most: maxSeries });
    owners = owners.map((owner) => series.find(({ key }) => key === owner)?.key);
    for (const { key } of series) if (!owners.includes(key)) owners[owners.indexOf(undefined)] = key;
    plot.draw({ xs, timed: over.select.value !== '', series: series.map((line) => ({ ...line, style: owners.indexOf(line.key) })) });
    setText(caption, groups > series.length ? `These are the ${series.length} of ${count(groups)} groups with the greatest values.` : '');
  }
  return { element: el('div', { class: 'stack' }, choices, plot.element, caption), draw };
}
