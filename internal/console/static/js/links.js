// The addresses of pages. They are fragments, so the server needs to know none of them.

/** @type {(name: string, section?: string) => string} */
export const queryLink = (name, section) => `#/queries/${encodeURIComponent(name)}${section ? `/${section}` : ''}`;

/**
 * @param {string} hash
 * @returns {{page: 'overview' | 'editor' | 'servers' | 'query', name: string, section: string}}
 */
export function parseLink(hash) {
  const [, page, name, section = ''] = hash.split('/');
  if (page !== 'queries' || !name) return { page: page === 'editor' || page === 'servers' ? page : 'overview', name: '', section: '' };
  try {
    return { page: 'query', name: decodeURIComponent(name), section };
  } catch {
    return { page: 'query', name, section };
  }
}
