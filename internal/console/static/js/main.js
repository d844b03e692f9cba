// Shows the page that the address names.
import { byId } from './dom.js';
import { overviewPage } from './overview.js';
import { startTheme } from './theme.js';

startTheme();
byId('view').replaceChildren(overviewPage(new AbortController().signal).element);
