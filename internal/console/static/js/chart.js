// A line chart that follows its box and the theme. Its legend has the latest values, or those under the pointer.
import { el, setText, svg } from './dom.js';
import { clock, compact, moment } from './format.js';
import { colour, themeEvents } from './theme.js';

/**
 * Style picks the colour and the dashes. Texts are the values as the legend shows them.
 * @typedef {{label: string, style: number, values: (number | null)[], texts: (string | null)[]}} Series
 * @typedef {{xs: number[], timed: boolean, series: Series[]}} Lines
 */

/** Lines differ by more than colour. */
const dashes = [[], [6, 3], [2, 3], [10, 3, 2, 3], [12, 4], [4, 4]];
export const maxSeries = dashes.length;

const dayMillis = 864e5;
const font = '12px system-ui, sans-serif';

/** @type {(plot: uPlot, ticks: number[], axis: number, space: number, step: number) => string[]} */
const timeTicks = (_plot, ticks, _axis, _space, step) =>
  ticks.map((tick) => (step >= dayMillis ? moment(tick).split(' ')[0] : step >= dayMillis / 24 ? moment(tick).slice(5, 16) : clock(tick)));

/** @type {(plot: uPlot, ticks: number[]) => string[]} */
const wholeTicks = (_plot, ticks) => ticks.map((tick) => (Number.isInteger(tick) ? String(tick) : ''));

/** @type {uPlot.Range.Function} */
function fromZero(_plot, min, max) {
  const [low, high] = [Math.min(min ?? 0, 0), Math.max(max ?? 0, 0)];
  return low === high ? [0, 2] : [low * 1.1, high * 1.1];
}

/**
 * @param {AbortSignal} signal frees it
 * @param {{label: string, height: number, format?: (value: number) => string}} options
 */
export function chart(signal, { label, height, format = compact }) {
  const box = el('div', { class: 'plot', role: 'img', 'aria-label': label });
  const legend = el('ul', { class: 'legend' });
  box.style.height = `${height}px`;

  /** @type {Lines} */
  let lines = { xs: [], timed: true, series: [] };
  /** @type {uPlot | undefined} */
  let plot;
  let shape = '';

  /** @returns {uPlot.AlignedData} */
  const data = () => [lines.xs, ...lines.series.map(({ values }) => values)];

  function readOut() {
    const at = plot?.cursor.idx;
    legend.querySelectorAll('strong').forEach((value, i) => {
      const { texts } = lines.series[i];
      setText(value, (at == null ? texts.findLast((text) => text !== null) : texts[at]) ?? '–');
    });
  }

  function build() {
    plot?.destroy();
    const grid = { stroke: colour('line'), width: 1 };
    const axis = { stroke: colour('muted'), font, ticks: { show: false } };
    const step = lines.timed ? 1000 : 1;
    const strokes = lines.series.map(({ style }) => colour(`series-${style}`));
    legend.replaceChildren(...lines.series.map((series, i) => el('li', {},
      svg('svg', { 'aria-hidden': 'true', viewBox: '0 0 24 10' }, svg('path', { d: 'M0 5H24', stroke: strokes[i], 'stroke-dasharray': dashes[series.style].join(' ') })),
      el('span', {}, series.label), ' ', el('strong'))));
    plot = new uPlot({
      width: box.clientWidth,
      height,
      ms: 1,
      padding: [10, 26, 0, 0],
      tzDate: (millis) => uPlot.tzDate(new Date(millis), 'Etc/UTC'),
      legend: { show: false },
      cursor: { y: false, drag: { x: false, y: false } },
      scales: { x: { time: lines.timed, range: (_plot, min, max) => [min === max ? min - step : min, max] }, y: { range: fromZero } },
      axes: [
        { ...axis, size: 30, gap: 9, space: 90, grid: { show: false }, values: lines.timed ? timeTicks : wholeTicks },
        { ...axis, size: 58, grid, values: (_plot, ticks) => ticks.map(format) },
      ],
      series: [{}, ...lines.series.map(({ style }, i) => ({
        stroke: strokes[i],
        width: 1.75,
        dash: dashes[style].map((length) => length * devicePixelRatio),
        spanGaps: true,
        points: { size: 4, fill: strokes[i], show: () => lines.series[i].values.filter((value) => value !== null).length < 20 },
      }))],
      hooks: { setCursor: [readOut] },
    }, data(), box);
    readOut();
  }

  /** @param {Lines} next */
  function draw(next) {
    lines = next;
    const nextShape = JSON.stringify([next.timed, next.series.map((series) => [series.label, series.style])]);
    if (nextShape !== shape) build();
    else plot?.setData(data());
    shape = nextShape;
    readOut();
  }

  const sizes = new ResizeObserver(() => box.clientWidth && plot?.setSize({ width: box.clientWidth, height }));
  sizes.observe(box);
  themeEvents.addEventListener('change', () => plot && build(), { signal });
  signal.addEventListener('abort', () => {
    sizes.disconnect();
    plot?.destroy();
  });
  return { element: el('div', {}, box, legend), draw };
}
