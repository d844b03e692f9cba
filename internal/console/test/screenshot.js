// Renews docs/images/console.png from weir demo.
import { fileURLToPath } from 'node:url';
import { eventually, startBrowser, visit } from './browser.js';
import { launch } from './weir.js';

const path = fileURLToPath(new URL('../../../docs/images/console.png', import.meta.url));
const warmUpMillis = 15_000;

const browser = await startBrowser();
const demo = await launch(['demo', '--listen', '127.0.0.1:0']);
try {
  await visit(browser, `${demo.url}/#/queries/page_stats/windows`, async (page) => {
    await page.waitForTimeout(warmUpMillis);
    // The sentence and the timeline are polled apart, so one may be a window ahead of the other.
    const agreed = async () => /ending (\S+) [^]*?Watermark \S+\s+\S+ to \1\s/.test(await page.locator('main').innerText());
    await eventually(async () => await agreed() && Boolean(await page.screenshot({ path })) && agreed(), true);
  }, { viewport: { width: 1200, height: 860 }, deviceScaleFactor: 1.5 });
} finally {
  await Promise.all([browser.close(), demo.stop()]);
}
