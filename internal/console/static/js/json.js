// Takes JSON apart without reading its numbers, which JSON.parse would round to 53 bits.

/** @typedef {Map<string, string>} Row the JSON text of each field, by name */

/**
 * The texts between the outermost commas and colons of an array or object.
 * @param {string} text valid JSON
 */
function split(text) {
  const parts = [];
  let depth = 0;
  let start = 0;
  for (let i = 0; i < text.length; i++) {
    const c = text[i];
    if (c === '"') {
      for (i++; i < text.length && text[i] !== '"'; i++) if (text[i] === '\\') i++;
    } else if (c === '[' || c === '{') {
      if (++depth === 1) start = i + 1;
    } else if (c === ']' || c === '}' ? --depth === 0 : depth === 1 && (c === ',' || c === ':')) {
      const part = text.slice(start, i).trim();
      if (part) parts.push(part);
      start = i + 1;
    }
  }
  return parts;
}

/** @param {string | undefined} text an array; null or nothing counts as an empty one */
export const items = (text) => split(text ?? '');

/**
 * @param {string} text an object
 * @returns {Row}
 */
export function fields(text) {
  const parts = split(text);
  const row = new Map();
  for (let i = 0; i < parts.length; i += 2) row.set(JSON.parse(parts[i]), parts[i + 1]);
  return row;
}

/** @type {(text: string, name: string) => Row[]} the objects in one array of a document */
export const rowsIn = (text, name) => items(fields(text).get(name)).map(fields);

/**
 * A value as it is shown: a string without its quotes, and anything else as the server wrote it.
 * @param {string | undefined} text
 * @returns {string | null}
 */
export function shown(text) {
  if (text === undefined || text === 'null') return null;
  return text.startsWith('"') ? JSON.parse(text) : text;
}
