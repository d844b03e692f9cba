// The editor: runs, checks or submits a script.
import { Refusal, change, explain, follow } from './api.js';
import { confirmThen } from './confirm.js';
import { button, card, checkbox, el, enable } from './dom.js';
import { count, plural } from './format.js';
import { outcomeView } from './outcome.js';
import { refreshQueries } from './queries.js';
import { resultsView } from './results.js';
import { sqlInput } from './sql-input.js';
import { printsRows } from './sql-text.js';
import { streamList } from './streams.js';

/** @typedef {(sql: string, signal: AbortSignal) => Promise<string>} Job gives a sentence on how it ended */

/** @param {Record<Api.Fate, number>} records */
function describeRun(records) {
  /** @type {Api.Fate[]} */
  const fates = ['filtered', 'late', 'malformed', 'future', 'error', 'tombstone'];
  const unused = fates.filter((fate) => records[fate] > 0).map((fate) => `${count(records[fate])} ${fate}`);
  return `Done. Read ${plural(records.read, 'record')}${unused.length ? `: ${unused.join(', ')}` : ''}.`;
}

/** @param {AbortSignal} pageSignal */
export function editorPage(pageSignal) {
  const input = sqlInput();
  const streams = streamList(pageSignal, input.insert);
  const until = el('select', {}, ...[['', 'stopped'], ['caught-up', 'caught up'], ['end', 'the end, closing windows']].map(([value, text]) => el('option', { value }, text)));
  const reset = checkbox('Let Submit reset a query whose meaning has changed');
  const status = el('p', { class: 'muted', role: 'status' });
  const mistake = el('div', { id: 'mistake', class: 'note problem', role: 'alert' });
  const output = el('div');

  /** @param {HTMLElement[]} parts */
  const showOutput = (parts) => output.replaceChildren(parts.length ? card('Output', ...parts) : '');

  /** @type {Job} */
  async function select(sql, signal) {
    const results = resultsView(leaveOutput.signal);
    let ending = 'The server ended the SELECT.';
    for await (const event of follow('/select', signal, { sql, until: until.value, bounds: true })) {
      if (!results.element.isConnected) showOutput([results.element]);
      if (event.kind === 'done') ending = describeRun(JSON.parse(event.data));
      results.take(event);
    }
    return ending;
  }

  /**
   * A dry run refuses a SELECT, so it is started, and left as soon as the server has taken it.
   * @type {Job}
   */
  async function checkSelect(sql, signal) {
    for await (const { kind } of follow('/select', signal, { sql })) if (kind === 'columns') break;
    return 'No mistakes found. Run shows its rows.';
  }

  /** @type {(sql: string, dryRun: boolean) => Promise<string>} */
  const sendScript = (sql, dryRun) => change('POST', '/scripts', { sql, dry_run: dryRun, reset: reset.input.checked });

  /** @type {(outcome: string) => Api.Change[]} */
  const changesIn = (outcome) => JSON.parse(outcome).changes ?? [];

  /** @type {Job} */
  async function rehearse(sql, signal) {
    const outcome = await sendScript(sql, true);
    signal.throwIfAborted();
    showOutput(outcomeView(outcome));
    return changesIn(outcome).some(({ action }) => action !== 'unchanged') ? 'No mistakes found. Nothing changes until you submit it.' : 'No mistakes found.';
  }

  /** @param {string} sql */
  async function apply(sql) {
    showOutput(outcomeView(await sendScript(sql, false)));
    streams.refresh();
    refreshQueries();
    return 'Submitted.';
  }

  /** @type {Job} */
  async function submit(sql, signal) {
    const outcome = await sendScript(sql, true);
    signal.throwIfAborted();
    if (!changesIn(outcome).some(({ action }) => action === 'dropped' || action === 'reset')) return apply(sql);
    confirmThen({ title: 'Submit this script?', verb: 'Submit', content: outcomeView(outcome) }, async () => {
      status.textContent = await apply(sql);
    });
    return 'Nothing has changed.';
  }

  /** @type {(error: unknown, sql: string) => void} */
  function showMistake(error, sql) {
    const { line, column = 1, cause, fix } = error instanceof Refusal ? error.detail : /** @type {Partial<Api.Error>} */ ({});
    if (!line || !cause) return mistake.replaceChildren(explain(error));
    mistake.replaceChildren(el('p', {}, el('strong', {}, `Line ${line}, column ${column}: `), cause), el('p', {}, fix ?? ''));
    if (input.area.value === sql) input.mark(line, column);
  }

  let running = new AbortController();
  let leaveOutput = new AbortController();
  const stop = button('Stop', () => running.abort(), { 'aria-disabled': 'true' });
  pageSignal.addEventListener('abort', () => [running, leaveOutput].forEach((controller) => controller.abort()));

  /**
   * Runs a job in place of the last.
   * @type {(doing: string, forRows: Job, otherwise: Job) => Promise<void>}
   */
  async function start(doing, forRows, otherwise) {
    running.abort();
    leaveOutput.abort();
    const mine = new AbortController();
    [running, leaveOutput] = [mine, new AbortController()];
    const sql = input.area.value.trim() ? input.area.value : input.area.placeholder;
    input.clearMark();
    mistake.replaceChildren();
    showOutput([]);
    status.textContent = doing;
    enable(stop, true);
    const ending = await (printsRows(sql) ? forRows : otherwise)(sql, mine.signal).catch((error) => {
      if (mine.signal.aborted && error?.name === 'AbortError') return 'Stopped.';
      showMistake(error, sql);
      return '';
    });
    if (running !== mine) return;
    status.textContent = ending;
    enable(stop, false);
  }

  const run = () => start('Running…', select, rehearse);
  input.area.addEventListener('keydown', (event) => {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    run();
  });
  const actions = el('div', { class: 'bar' },
    button('Run', run, { class: 'primary', 'aria-keyshortcuts': 'Control+Enter Meta+Enter' }), stop,
    el('label', { class: 'grow' }, 'Read until', until),
    button('Check', () => start('Checking…', checkSelect, rehearse)),
    button('Submit', () => start('Submitting…', submit, submit)));
  const hint = el('p', { class: 'muted' }, 'Run (Ctrl-Enter) shows rows and changes nothing. Submit keeps streams and queries on the server.');
  const element = el('div', { class: 'stack' },
    el('div', { class: 'bar' }, el('h1', {}, 'Editor'), hint),
    el('div', { class: 'workbench' },
      el('div', { class: 'stack' }, el('div', { class: 'card' }, input.element, mistake, actions, reset.element, status), output),
      streams.element));
  return { element };
}
