// A text area with line numbers, which can mark a mistake. Tab leaves it, as in any form.
import { el } from './dom.js';
import { locate } from './sql-text.js';

const draftKey = 'weir.draft';
const maxDraftCharacters = 1e6;

export function sqlInput() {
  const area = el('textarea', {
    'aria-label': 'SQL', 'aria-describedby': 'mistake', spellcheck: 'false', autocapitalize: 'off', autocomplete: 'off',
    placeholder: 'SHOW STREAMS;',
  });
  const mirror = el('div', { class: 'mirror', 'aria-hidden': 'true' });

  function clearMark() {
    const lines = document.createDocumentFragment();
    for (const line of area.value.split('\n')) lines.append(el('div', {}, line));
    mirror.replaceChildren(lines);
    area.ariaInvalid = null;
  }

  function edited() {
    clearMark();
    if (area.value.length <= maxDraftCharacters) sessionStorage.setItem(draftKey, area.value);
  }

  /** @type {(line: number, column: number) => void} */
  function mark(line, column) {
    const { index, start, end, offset } = locate(area.value, line, column);
    const row = mirror.children[index];
    const text = row.textContent ?? '';
    const flag = el('mark', {}, text.slice(start, end) || ' ');
    row.replaceChildren(text.slice(0, start), flag, text.slice(end));
    area.ariaInvalid = 'true';
    area.focus({ preventScroll: true });
    area.setSelectionRange(offset, offset);
    flag.scrollIntoView({ block: 'nearest' });
  }

  /** @param {string} text goes where the caret is */
  function insert(text) {
    area.setRangeText(text, area.selectionStart, area.selectionEnd, 'end');
    area.focus();
    edited();
  }

  area.value = sessionStorage.getItem(draftKey) ?? '';
  area.addEventListener('input', edited);
  clearMark();
  return { element: el('div', { class: 'source' }, el('div', { class: 'sheet' }, mirror, area)), area, mark, clearMark, insert };
}
