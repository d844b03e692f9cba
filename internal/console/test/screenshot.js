// Renews docs/images/console.png from weir demo.
import { fileURLToPath } from 'node:url';
import { startBrowser, visit } from './browser.js';
import { launch } from './weir.js';

const path = fileURLToPath(new URL('../../../docs/images/console.png', import.meta.url));
const warmUpMillis = 15_000;

const browser = await startBrowser();
const demo = await launch(['demo', '--listen', '127.0.0.1:0']);
try {
  await visit(browser, `${demo.url}/#/queries/page_stats/windows`, async (page) => {
    await page.waitForTimeout(warmUpMillis);
    await page.screenshot({ path });
  }, { viewport: { width: 1200, height: 860 }, deviceScaleFactor: 1.5 });
} finally {
  await Promise.all([browser.close(), demo.stop()]);
}
