// Live rows, as a table or a chart. It keeps only the latest, and redraws a few times a second however fast they come.
import { button, el, setText, toggle } from './dom.js';
import { count, plural } from './format.js';
import { fields } from './json.js';
import { resultChart } from './result-chart.js';
import { rowTable } from './table.js';

/** @import {Line} from './table.js' */

const maxRows = 2000;
const maxCharacters = 16e6;
const maxTableRows = 300;
const maxNotices = 5;
const redrawMillis = 250;

/**
 * A row is taken apart only if it is still kept at the next redraw.
 * @typedef {Line & {number: number, text: string}} Arrival
 */

/** @param {AbortSignal} signal */
export function resultsView(signal) {
  /** @type {Api.Column[]} */
  let columns = [];
  /** @type {Arrival[]} */
  let kept = [];
  /** @type {Arrival[]} */
  let inView = [];
  let [arrived, characters, tabled, timer] = [0, 0, 0, 0];
  let charted = false;

  const table = rowTable('Rows');
  /** @type {ReturnType<typeof resultChart> | undefined} */
  let picture;
  const pictureBox = el('div', { hidden: '' });
  const notices = el('div', { class: 'stack', role: 'log' });
  const tally = el('span', { class: 'muted grow' });
  const hold = toggle('Hold', redraw);
  const modes = ['Table', 'Chart'].map((label, i) => button(label, () => {
    charted = i === 1;
    modes.forEach((mode, j) => mode.setAttribute('aria-pressed', String(i === j)));
    table.element.hidden = charted;
    pictureBox.hidden = !charted;
    redraw();
  }, { 'aria-pressed': String(i === 0) }));

  function redraw() {
    clearTimeout(timer);
    timer = 0;
    if (signal.aborted) return;
    if (!hold.down()) inView = [...kept];
    for (const arrival of inView) if (!arrival.remark) arrival.row ??= fields(arrival.text);
    if (charted) picture?.draw(inView);
    else {
      table.append(columns, inView.filter(({ number }) => number > tabled), maxTableRows);
      tabled = inView.at(-1)?.number ?? tabled;
    }
    const showing = Math.min(inView.length, charted ? maxRows : maxTableRows);
    const part = hold.down() ? '; the view is held' : showing < arrived ? `; showing the last ${count(showing)}` : '';
    setText(tally, arrived ? plural(arrived, 'row') + part : 'No rows so far.');
  }

  /** @param {Api.Column[]} next */
  function restart(next) {
    if (JSON.stringify(next) !== JSON.stringify(columns)) {
      picture = resultChart(signal, next, redraw);
      pictureBox.replaceChildren(picture.element);
    }
    [columns, kept, inView, arrived, characters, tabled] = [next, [], [], 0, 0, 0];
    hold.element.ariaPressed = 'false';
    table.show(columns, []);
  }

  /** @param {{kind: string, data: string}} event */
  function take({ kind, data }) {
    if (kind === 'columns') restart(JSON.parse(data) ?? []);
    if (kind === 'notice') {
      notices.append(el('p', { class: 'note' }, JSON.parse(data).message));
      if (notices.childElementCount > maxNotices) notices.firstElementChild?.remove();
    }
    if (kind === 'row' || kind === 'delete') {
      kept.push({ number: ++arrived, text: data, remark: kind === 'delete' ? `Deleted: ${JSON.parse(data).key}` : undefined });
      characters += data.length;
      while (kept.length > maxRows || (characters > maxCharacters && kept.length > 1)) characters -= kept.shift()?.text.length ?? 0;
    }
    timer ||= window.setTimeout(redraw, redrawMillis);
  }

  const element = el('div', { class: 'stack' }, el('div', { class: 'bar' }, ...modes, tally, hold.element), table.element, pictureBox, notices);
  return { element, take };
}
