// A query's state, as a word with a shape and a colour.
import { el, setText } from './dom.js';

export function badge() {
  const element = el('span');
  /** @param {Api.State} state */
  const update = (state) => {
    element.className = `state ${state}`;
    setText(element, state);
  };
  return { element, update };
}
