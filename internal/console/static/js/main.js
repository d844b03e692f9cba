// Shows the page that the address names.
import { byId, markCurrent } from './dom.js';
import { editorPage } from './editor.js';
import { parseLink } from './links.js';
import { nodesPage } from './nodes.js';
import { overviewPage } from './overview.js';
import { queryPage } from './query.js';
import { startTheme } from './theme.js';

/** @type {{key: string, leave: AbortController, show?: (section: string) => void} | undefined} */
let current;

function navigate() {
  const { page, name, section } = parseLink(location.hash);
  const key = `${page} ${name}`;
  if (current?.key !== key) {
    const arriving = !current;
    current?.leave.abort();
    document.querySelector('dialog')?.close();
    const leave = new AbortController();
    /** @type {{element: HTMLElement, show?: (section: string) => void}} */
    const view = page === 'query' ? queryPage(leave.signal, name) : { editor: editorPage, servers: nodesPage, overview: overviewPage }[page](leave.signal);
    current = { key, leave, show: view.show };
    byId('view').replaceChildren(view.element);
    document.title = `${view.element.querySelector('h1')?.textContent} · weir`;
    markCurrent(byId('pages'), { overview: '#/', editor: '#/editor', servers: '#/servers', query: '' }[page]);
    if (!arriving) {
      byId('main').focus({ preventScroll: true });
      scrollTo(0, 0);
    }
  }
  current.show?.(section);
}

// Following this link would replace the fragment, and so the page.
byId('skip').addEventListener('click', (event) => {
  event.preventDefault();
  byId('main').focus();
});
addEventListener('hashchange', navigate);
startTheme();
navigate();
