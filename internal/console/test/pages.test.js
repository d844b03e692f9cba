// The console in a browser, against a server that runs a chain of two queries.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { assertAccessible, cells, eventually, focused, startBrowser, tabTo, visit } from './browser.js';
import { serve } from './weir.js';

/** @import {Page} from 'playwright-core' */

const markup = '<img src=x onerror=alert(1)><b>bold</b>';
const big = '9007199254740993';
const refused = { expected: /status of 40[09]/ };

/** @type {import('playwright-core').Browser} */
let browser;
/** @type {Awaited<ReturnType<typeof serve>>} */
let weir;

/** @type {(item: string, amount: string | number, time: string) => string} */
const sale = (item, amount, time) => `{"item": ${JSON.stringify(item)}, "amount": ${amount}, "ts": "2025-03-10T${time}Z"}`;

/** @type {(page: Page, name: string) => Promise<void>} */
const press = (page, name) => page.getByRole('button', { name, exact: true }).last().click();

/** @type {(page: Page, name: string) => import('playwright-core').Locator} */
const table = (page, name) => page.getByRole('group', { name, exact: true });

/** @param {Page} page */
const nextPoll = (page) => page.waitForResponse(/v1\/queries$/);

before(async () => {
  [browser, weir] = await Promise.all([startBrowser(), serve()]);
  await weir.submit(`
    CREATE STREAM sales (item STRING, amount BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', partitions = 1, lateness = '0s', quiet = 'off');
    CREATE QUERY minutes AS INSERT INTO per_minute
      SELECT item, SUM(amount) AS total, COUNT(*) AS "1" FROM sales OVER (WINDOW 1 MINUTE) WHERE item <> '${markup}!' GROUP BY item;
    CREATE QUERY hours AS INSERT INTO per_hour SELECT item, MAX(total) AS best FROM per_minute OVER (WINDOW 1 HOUR) GROUP BY item;`);
  await weir.send('sales', [sale('tea', big, '10:00:01'), sale(markup, 2, '10:00:02'), sale('tea', 3, '10:01:10'), sale('jam', 4, '10:01:15'), sale('tea', `"${markup}"`, '10:01:15')]);
});

after(() => Promise.all([browser?.close(), weir?.remove()]));

test('the overview draws the chain from left to right, and filters it', () => visit(browser, weir.url, async (page) => {
  const names = () => page.locator('.node').evaluateAll((nodes) => nodes.sort((a, b) => a.getBoundingClientRect().x - b.getBoundingClientRect().x).map((node) => node.dataset.name));
  await eventually(names, ['sales', 'minutes', 'per_minute', 'hours', 'per_hour']);
  await eventually(() => page.locator('.node .state').allTextContents(), ['running', 'running']);
  assert.equal(await page.locator('.graph g path').count(), 4);
  await page.getByRole('row', { name: /^minutes.*10:02:00/ }).waitFor();
  await assertAccessible(page);
  await page.getByLabel('Filter').fill('SALES');
  await eventually(names, ['sales', 'minutes', 'per_minute']);
}));

test('status says why it waits, with counts, partitions and charts', () => visit(browser, `${weir.url}/#/queries/minutes`, async (page) => {
  await page.locator('.waiting', { hasText: '10:02:00' }).waitFor();
  await eventually(() => page.locator('.facts').first().locator('dd').allTextContents(), ['5', '4', '0', '0', '1', '0', '0', '0']);
  const fact = (/** @type {string} */ label) => page.locator(`dt:text-is("${label}") + dd`).innerText();
  assert.match(await fact('In memory'), /B of [\d.]+ [MGT]iB$/);
  assert.deepEqual([await fact('Spilled'), await fact('Cache hit rate')], ['0 B', '100%']);
  assert.equal((await cells(table(page, 'Partitions')))[1].at(-1), '2025-03-10 10:01:15');
  await eventually(() => page.locator('.plot canvas').count(), 3);
  assert.ok((await page.locator('pre').innerText()).includes(markup));
  assert.equal(await page.locator('main img, main b').count(), 0);
  await assertAccessible(page);
}));

test('open windows have their values so far, by key', () => visit(browser, `${weir.url}/#/queries/minutes/windows`, async (page) => {
  const values = async () => {
    const [head, ...rows] = await cells(table(page, 'Values so far'));
    return rows.map((row) => [row[head.indexOf('item')], row[head.indexOf('total')]]).sort();
  };
  await eventually(values, [['jam', '4'], ['tea', '3']]);
  assert.deepEqual(await page.locator('.timeline li span, .timeline .flag').allTextContents(), ['Watermark 10:01:15', '10:01:00 to 10:02:00', '2 groups · 45 s to go']);
  assert.equal(await page.locator('.watermark').evaluate((line) => line.style.left), '25%');
  await assertAccessible(page);
  await page.getByLabel('Key').fill('item=jam');
  await eventually(values, [['jam', '4']]);
}));

test('dead letters show the record as text', () => visit(browser, `${weir.url}/#/queries/minutes/dead-letters`, async (page) => {
  await page.getByRole('cell', { name: 'malformed', exact: true }).waitFor();
  const [, [, , from, record]] = await cells(table(page, 'Dead letters'));
  assert.equal(from, 'sales, partition 0, offset 4');
  assert.equal(JSON.parse(record ?? '').amount, markup);
  assert.equal(await page.locator('main img, main b').count(), 0);
  await assertAccessible(page);
}));

test('results are exact, live and charted', () => visit(browser, `${weir.url}/#/queries/minutes/results`, async (page) => {
  const rows = async () => (await cells(table(page, 'Rows'))).map((row) => row.slice(0, 3).join(' ')).sort();
  await eventually(rows, [`${markup} 2 1`, 'item total 1', `tea ${big} 1`]);
  await assertAccessible(page);
  await weir.send('sales', [sale('tea', 1, '10:02:00')]);
  await eventually(rows, [`${markup} 2 1`, 'item total 1', 'jam 4 1', 'tea 3 1', `tea ${big} 1`]);
  await press(page, 'Chart');
  await eventually(() => page.locator('.legend li').allTextContents(), [`${markup} 2`, 'jam 4', 'tea 3']);
  await page.getByLabel('Draw').selectOption('1');
  await eventually(() => page.locator('.legend strong').allTextContents(), ['1', '1', '1']);
  assert.equal(await page.locator('main img, main b').count(), 0);
  await assertAccessible(page);
}));

test('the editor marks a mistake where it is', () => visit(browser, `${weir.url}/#/editor`, async (page) => {
  const sql = page.getByLabel('SQL');
  await sql.fill("-- first\nSELECT '😀é' AS face, amuont FROM sales");
  await sql.press('Control+Enter');
  await eventually(() => page.locator('mark').allTextContents(), ['amuont']);
  assert.match(await page.locator('#mistake').innerText(), /Line 2, column 22: .*amuont[^]*Did you mean amount\?/);
  await assertAccessible(page);
  await page.keyboard.type('x');
  assert.match(await sql.inputValue(), / xamuont /);
  assert.equal(await page.locator('mark').count(), 0);
}, refused));

test('the editor runs, stops, checks and answers', () => visit(browser, `${weir.url}/#/editor`, async (page) => {
  const sql = page.getByLabel('SQL');
  await sql.fill('SELECT amount FROM sales WHERE amount > 100');
  await press(page, 'Check');
  await page.getByText('No mistakes found.').waitFor();
  await press(page, 'Run');
  await eventually(() => cells(table(page, 'Rows')), [['amount'], [big]]);
  await press(page, 'Stop');
  await page.getByText('Stopped.').waitFor();

  await sql.fill('');
  await page.locator('summary', { hasText: 'sales' }).click();
  assert.deepEqual(await page.locator('details[open] dt').allTextContents(), ['item', 'amount', 'ts']);
  await press(page, 'Write a SELECT');
  await page.getByLabel('Read until').selectOption('end');
  await press(page, 'Run');
  await page.getByText(/Done\. Read \d records: 1 malformed\./).waitFor();

  await sql.fill('SHOW STREAMS; DESCRIBE sales; EXPLAIN SELECT item FROM sales;');
  await press(page, 'Run');
  await table(page, 'Answer').getByRole('cell', { name: 'per_hour', exact: true }).first().waitFor();
  assert.match((await page.locator('pre').allTextContents()).join(), /amount BIGINT[^]*topic sales/);
  await assertAccessible(page);
}));

test('the table keeps only the latest rows', async () => {
  await weir.submit('CREATE STREAM numbers (n BIGINT) WITH (partitions = 1)');
  await weir.send('numbers', Array.from({ length: 5000 }, (_, n) => `{"n": ${n}}`));
  await visit(browser, `${weir.url}/#/editor`, async (page) => {
    await page.getByLabel('SQL').fill('SELECT n FROM numbers');
    await press(page, 'Run');
    await page.getByText('5,000 rows; showing the last 300').waitFor();
    assert.deepEqual((await cells(table(page, 'Rows'))).flat(), ['n', ...Array.from({ length: 300 }, (_, i) => String(4700 + i))]);
  });
});

test('a query is checked, submitted, reset and dropped', () => visit(browser, `${weir.url}/#/editor`, async (page) => {
  await page.getByLabel('SQL').fill('INSERT INTO teas SELECT item FROM sales; INSERT INTO more_teas SELECT item FROM teas;');
  await press(page, 'Check');
  await page.getByText('Query teas would be created').waitFor();
  await press(page, 'Submit');
  await page.getByText('Query teas was created').waitFor();
  await page.getByRole('link', { name: 'teas', exact: true }).click();
  await page.locator('.state.running').waitFor();

  await press(page, 'Reset');
  await press(page, 'Reset');
  await page.getByRole('dialog').getByText('more_teas').waitFor();
  await assertAccessible(page);
  await page.getByLabel('Also reset').check();
  await press(page, 'Reset');
  await page.getByText('Query more_teas was reset').waitFor();

  await page.getByRole('link', { name: 'Editor' }).click();
  await page.getByLabel('SQL').fill('DROP QUERY more_teas');
  await press(page, 'Submit');
  await page.getByRole('dialog').getByText('Query more_teas would be dropped').waitFor();
  await press(page, 'Submit');
  await page.getByText('Query more_teas was dropped').waitFor();

  await page.goBack();
  await press(page, 'Drop');
  await press(page, 'Drop');
  await page.getByText('There is no query of this name.').waitFor();
}, { expected: /status of 40[049]/ }));

test('the keyboard alone is enough, and polling leaves the focus be', () => visit(browser, weir.url, async (page) => {
  const { keyboard } = page;
  await page.locator('.node').first().waitFor();
  await keyboard.press('Tab');
  assert.equal(await focused(page), 'Skip to content');
  await keyboard.press('Enter');
  await tabTo(page, 'minutes');
  await keyboard.press('ArrowRight');
  await nextPoll(page);
  await nextPoll(page);
  assert.equal(await focused(page), 'hours');
  assert.equal(await page.locator(':focus').evaluate((node) => getComputedStyle(node).outlineStyle), 'solid');
  await keyboard.press('Enter');
  for (const [verb, state] of [['Pause', 'paused'], ['Resume', 'running']]) {
    await tabTo(page, verb);
    await keyboard.press('Enter');
    assert.equal(await focused(page), 'Cancel');
    await keyboard.press('Tab');
    await keyboard.press('Enter');
    await page.locator('#announcer', { hasText: `hours is now ${state}` }).waitFor();
    await page.getByRole('dialog').waitFor({ state: 'detached' });
  }
  assert.equal(await focused(page), 'Pause');
  await tabTo(page, 'Windows');
  await keyboard.press('Enter');
  await table(page, 'Values so far').waitFor();
  assert.equal(await focused(page), 'Windows');
  await tabTo(page, 'Editor');
  await keyboard.press('Enter');
  await tabTo(page, 'SQL');
  await keyboard.type('SHOW QUERIES');
  await keyboard.press('Control+Enter');
  await table(page, 'Answer').getByRole('cell', { name: 'hours', exact: true }).waitFor();
}));

test('the servers page says who owns what', () => visit(browser, weir.url, async (page) => {
  await page.getByRole('link', { name: 'Servers' }).click();
  await table(page, 'All servers').getByRole('cell', { name: 'serving, leader' }).waitFor();
  await table(page, 'Who owns what').getByRole('row', { name: /^hours single \w+ all$/ }).waitFor();
  await assertAccessible(page);
}));

test('the theme follows the system until the other is picked', () => visit(browser, weir.url, async (page) => {
  const dark = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)) < 128);
  assert.equal(await dark(), true);
  await press(page, 'Light theme');
  await page.reload();
  assert.equal(await dark(), false);
}, { colorScheme: 'dark' }));

test('no page is wider than a phone', () => visit(browser, weir.url, async (page) => {
  const pages = { '': '.node', editor: 'summary', 'queries/minutes': 'canvas', 'queries/minutes/results': 'td', 'queries/minutes/windows': '.span', 'queries/minutes/dead-letters': 'td.prose' };
  for (const [path, ready] of Object.entries(pages)) {
    await page.goto(`${weir.url}/#/${path}`);
    await page.locator(ready).first().waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, path);
  }
}, { viewport: { width: 360, height: 700 } }));

test('a hidden tab asks for nothing', () => visit(browser, `${weir.url}/#/queries/minutes`, async (page) => {
  /** @param {boolean} hidden */
  const setHidden = (hidden) => page.evaluate((value) => {
    Object.defineProperty(document, 'hidden', { value, configurable: true });
    document.dispatchEvent(new Event('visibilitychange'));
  }, hidden);
  await page.locator('canvas').first().waitFor();
  await setHidden(true);
  await page.waitForTimeout(200);
  await assert.rejects(page.waitForRequest(/v1/, { timeout: 2500 }));
  await Promise.all([nextPoll(page), setHidden(false)]);
}));
