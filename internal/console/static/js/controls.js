// The buttons that pause, resume, reset and drop a query.
import { change, queryPath } from './api.js';
import { confirmThen } from './confirm.js';
import { button, checkbox, el, setText } from './dom.js';
import { capital } from './format.js';

/** @type {Record<Api.Verb, {effect: string, flags: Record<string, string>}>} */
const verbs = {
  pause: { effect: 'It keeps its state and its place in the input. Queries that read its output wait for it.', flags: {} },
  resume: {
    effect: 'It goes on from its last commit.',
    flags: { accept_loss: 'Go on even if input was deleted before it was read' },
  },
  reset: {
    effect: 'Its state and positions are lost, and it starts again. What it has written stays, so rows will repeat.',
    flags: { downstream: 'Also reset the queries that read its output' },
  },
  drop: {
    effect: 'It stops for good, and its state and dead letters are deleted. Its input and output topics stay.',
    flags: { downstream: 'Also drop the queries that read its output', force: 'Drop it even if other queries read its output' },
  },
};

/**
 * @param {string} name
 * @param {(outcome: string) => void} done
 */
export function controls(name, done) {
  /** @param {Api.Verb} verb */
  function ask(verb) {
    const flags = Object.entries(verbs[verb].flags).map(([flag, label]) => ({ flag, ...checkbox(label) }));
    const content = [el('p', {}, verbs[verb].effect), ...flags.map(({ element }) => element)];
    confirmThen({ title: `${capital(verb)} ${name}?`, verb: capital(verb), content }, async () => {
      const chosen = new URLSearchParams(flags.filter(({ input }) => input.checked).map(({ flag }) => [flag, 'true']));
      done(await (verb === 'drop' ? change('DELETE', `${queryPath(name)}?${chosen}`) : change('POST', `${queryPath(name)}/${verb}?${chosen}`)));
    });
  }

  /** @type {Api.Verb} */
  let next = 'pause';
  const pauseOrResume = button('Pause', () => ask(next));
  /** @param {Api.State} state */
  function update(state) {
    next = state === 'paused' || state === 'failed' ? 'resume' : 'pause';
    setText(pauseOrResume, capital(next));
    pauseOrResume.hidden = state === 'finished' || state === 'dropping';
  }
  const element = el('div', { class: 'bar' }, pauseOrResume, button('Reset', () => ask('reset')), button('Drop', () => ask('drop'), { class: 'danger' }));
  return { element, update };
}
