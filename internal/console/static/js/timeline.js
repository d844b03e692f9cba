// Draws open windows on one axis of event time, against the watermark that will close them.
import { el, setText } from './dom.js';
import { clock, count, duration, moment, plural } from './format.js';

const maxWindows = 16;

/** @param {number} share */
const percent = (share) => `${(Math.min(Math.max(share, 0), 1) * 100).toFixed(2)}%`;

export function timeline() {
  const element = el('div', { class: 'timeline' });

  /** @param {Api.Inspection} inspection */
  function draw({ windows: open, watermark, truncated }) {
    const all = open ?? [];
    if (!all.length) return setText(element, '');
    const windows = all.slice(0, maxWindows).map(({ start, end, rows }) => ({ from: Date.parse(start), to: Date.parse(end), groups: rows }));
    const mark = Date.parse(watermark ?? '');
    const known = !Number.isNaN(mark);
    const times = [...windows.flatMap(({ from, to }) => [from, to]), ...(known ? [mark] : [])];
    const [first, last] = [Math.min(...times), Math.max(...times)];
    /** @param {number} time */
    const share = (time) => (time - first) / (last - first);
    const oneDay = new Date(first).toISOString().slice(0, 10) === new Date(last).toISOString().slice(0, 10);
    const label = oneDay ? clock : moment;

    const rows = windows.map(({ from, to, groups }, i) => {
      const span = el('div', { class: 'span' });
      Object.assign(span.style, { left: percent(share(from)), right: percent(1 - share(to)) });
      span.style.setProperty('--passed', percent(known ? (mark - from) / (to - from) : 0));
      const line = el('div', { class: 'watermark' });
      line.style.left = percent(share(mark));
      const closing = !known ? '' : to > mark ? ` · ${duration(to - mark)} to go` : ' · closing';
      const cut = truncated && i === all.length - 1 ? 'at least ' : '';
      return el('li', {}, el('span', {}, `${label(from)} to ${label(to)}`), el('div', { class: 'track' }, span, known ? line : ''),
        el('span', {}, cut + plural(groups, 'group') + closing));
    });

    const flag = el('span', { class: 'flag' }, known ? `Watermark ${label(mark)}` : 'No watermark yet');
    const place = percent(known ? share(mark) : 0);
    Object.assign(flag.style, { left: place, transform: `translateX(-${place})` });
    element.replaceChildren(
      el('div', { class: 'scale' }, el('div', { class: 'track' }, flag)),
      el('ol', { 'aria-label': 'Open windows' }, ...rows),
      el('div', { class: 'scale' }, el('div', { class: 'ends' }, el('span', {}, moment(first)), el('span', {}, label(last)))),
      el('p', { class: 'muted' }, all.length > maxWindows ? `${count(all.length - maxWindows)} later ones are not drawn.` : ''));
  }
  return { element, draw };
}
