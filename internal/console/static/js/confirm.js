// Asks before a change, and stays open with the server's reason if the change is refused.
import { explain } from './api.js';
import { button, el, enable } from './dom.js';

/**
 * @param {{title: string, verb: string, content: Node[]}} question
 * @param {() => Promise<void>} act
 */
export function confirmThen({ title, verb, content }, act) {
  const problem = el('p', { class: 'note problem', role: 'alert' });
  const accept = button(verb, async () => {
    enable(accept, false);
    problem.textContent = '';
    try {
      await act();
      dialog.close();
    } catch (error) {
      problem.textContent = explain(error);
    }
    enable(accept, true);
  }, { class: 'primary' });
  const cancel = button('Cancel', () => dialog.close(), { autofocus: '' });
  const dialog = el('dialog', { 'aria-labelledby': 'question' },
    el('div', { class: 'stack' }, el('h2', { id: 'question' }, title), ...content, problem, el('div', { class: 'bar' }, cancel, accept)));
  dialog.addEventListener('close', () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
