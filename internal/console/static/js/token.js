// Asks for the server's token, and keeps it for as long as the tab lives.
import { byId } from './dom.js';

const key = 'weir.token';
const form = byId('token');
const input = /** @type {HTMLInputElement} */ (byId('token-text'));
const problem = byId('token-problem');
const forget = byId('forget');

/** @type {(() => void)[]} */
const waiting = [];

export const token = () => sessionStorage.getItem(key);

/**
 * Resolves when there is another token to try. Every refused request waits on the same form.
 * @param {string | null} refused
 * @returns {Promise<void>}
 */
export async function replaceToken(refused) {
  if (token() !== null && token() !== refused) return;
  if (form.hidden) {
    sessionStorage.removeItem(key);
    problem.textContent = refused === null ? '' : 'The server refused that token.';
    // An open dialog would keep the form from being used.
    document.querySelector('dialog')?.close();
    form.hidden = false;
    forget.hidden = true;
    input.focus();
  }
  await new Promise((resolve) => waiting.push(() => resolve(undefined)));
}

form.addEventListener('submit', (event) => {
  event.preventDefault();
  const text = input.value.trim();
  if (!/^[ -~]+$/.test(text)) {
    problem.textContent = 'A token has only printable ASCII characters.';
    return;
  }
  sessionStorage.setItem(key, text);
  input.value = '';
  form.hidden = true;
  forget.hidden = false;
  byId('main').focus();
  for (const resume of waiting.splice(0)) resume();
});

forget.hidden = token() === null;
forget.addEventListener('click', () => {
  sessionStorage.removeItem(key);
  location.reload();
});
