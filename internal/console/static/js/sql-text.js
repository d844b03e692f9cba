// The little that the editor needs to know about SQL. The server is the judge of the rest.

const quotedOrComment = /'[^']*'?|"[^"]*"?|`[^`]*`?|--[^\n]*|\/\*[^]*?(?:\*\/|$)/g;

/**
 * Says whether a script has a statement that prints rows, and so which route takes it.
 * @param {string} script
 */
export const printsRows = (script) => script.replace(quotedOrComment, ' ').split(';').some((statement) => /^\s*(\(|(select|with)\b)/i.test(statement));

/**
 * Finds the word or sign at a place. The server counts characters, and JavaScript counts UTF-16 units.
 * @param {string} script
 * @param {number} line from 1
 * @param {number} column from 1
 */
export function locate(script, line, column) {
  const lines = script.split('\n');
  const index = Math.min(line, lines.length) - 1;
  const start = [...lines[index]].slice(0, Math.max(column, 1) - 1).join('').length;
  const [word] = lines[index].slice(start).match(/^(?:[\p{L}\p{M}\p{N}_]+|'[^']*'|"[^"]*"|`[^`]*`|.)/u) ?? [''];
  const lineStart = lines.slice(0, index).reduce((sum, text) => sum + text.length + 1, 0);
  return { index, start, end: start + word.length, offset: lineStart + start };
}

/** @param {string} name */
export const quoteName = (name) => `"${name.replaceAll('"', '""')}"`;
