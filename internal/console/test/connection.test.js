// The console of a server that has a token, starts empty, and goes away for a while.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertAccessible, cells, eventually, startBrowser, visit } from './browser.js';
import { serve } from './weir.js';

const token = 'a-token-that-is-only-for-this-test';

test('it asks for the token, helps with a first query, and outlasts a restart', async (t) => {
  const browser = await startBrowser();
  t.after(() => browser.close());
  const weir = await serve(token);
  t.after(() => weir.remove());

  await visit(browser, weir.url, async (page) => {
    const field = page.getByLabel('Token', { exact: true });
    page.on('request', (request) => assert.ok(!request.url().includes(token)));
    await field.waitFor();
    await page.keyboard.type('wrong\n');
    await page.getByText('The server refused that token.').waitFor();
    await assertAccessible(page);
    await page.keyboard.type(`${token}\n`);
    await page.getByText('No queries yet').waitFor();
    await assertAccessible(page);
    assert.deepEqual(await page.evaluate(() => [Object.values(sessionStorage), localStorage.length, document.cookie]), [[token], 0, '']);

    await weir.submit(await page.locator('pre').first().innerText());
    await page.locator('.node.query', { hasText: 'clicks_per_page' }).waitFor();
    await weir.submit('INSERT INTO pages SELECT page FROM clicks');
    await weir.send('clicks', ['{"page": "/before"}']);
    await page.goto(`${weir.url}/#/queries/pages/results`);
    await page.reload();
    const rows = async () => (await cells(page.getByRole('group', { name: 'Rows' }))).flat();
    await eventually(rows, ['page', '/before']);

    await weir.stop();
    const banner = page.locator('#banner');
    await banner.getByText('The server cannot be reached.').waitFor();
    await assertAccessible(page);
    await weir.restart();
    await eventually(() => banner.innerText(), '');
    await weir.send('clicks', ['{"page": "/after"}']);
    await eventually(rows, ['page', '/before', '/after']);

    await page.getByRole('button', { name: 'Forget token' }).click();
    await field.waitFor();
  }, { expected: /status of (401|503)|net::ERR_/ });
});
