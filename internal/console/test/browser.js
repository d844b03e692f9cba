// Drives headless Chromium, and holds every page to the rules that the whole console keeps.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import axe from 'axe-core';
import { chromium } from 'playwright-core';

/** @import {Browser, BrowserContextOptions, Locator, Page} from 'playwright-core' */

const patienceMillis = 30_000;

export function startBrowser() {
  const candidates = (process.env.PATH ?? '').split(delimiter).flatMap((dir) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(dir, name)));
  const executablePath = process.env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  assert.ok(executablePath, 'install Chromium, or set CHROMIUM to its path');
  const args = ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking', '--disable-component-update', '--disable-sync'];
  return chromium.launch({ executablePath, args });
}

/**
 * Runs steps on a new page. They fail if it logs an error, breaks its content security policy or asks another host for anything.
 * @param {Browser} browser
 * @param {string} url
 * @param {(page: Page) => Promise<void>} steps
 * @param {BrowserContextOptions & {expected?: RegExp}} options expected matches the requests that are meant to fail
 */
export async function visit(browser, url, steps, { expected, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, locale: 'en-US', ...options });
  context.setDefaultTimeout(patienceMillis);
  const page = await context.newPage();
  /** @type {string[]} */
  const problems = [];
  page.on('pageerror', (error) => problems.push(String(error.stack)));
  page.on('console', (message) => {
    if (['error', 'warning'].includes(message.type()) && !expected?.test(message.text())) problems.push(`${message.text()} at ${message.location().url}`);
  });
  page.on('request', (request) => new URL(request.url()).origin === new URL(url).origin || problems.push(`asked for ${request.url()}`));
  await page.addInitScript(() => addEventListener('securitypolicyviolation', (event) => console.error(`broke ${event.violatedDirective}`)));
  try {
    await page.goto(url);
    await steps(page);
  } catch (error) {
    console.error(problems, await page.locator('body').innerText());
    throw error;
  } finally {
    await context.close();
  }
  assert.deepEqual(problems, []);
}

/**
 * Waits for read to give want.
 * @template T
 * @param {() => Promise<T>} read
 * @param {T} want
 */
export async function eventually(read, want) {
  for (const deadline = Date.now() + patienceMillis; ; await sleep(100)) {
    try {
      return assert.deepEqual(await read(), want);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** @param {Locator} table */
export const cells = (table) => table.locator('tr').evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent)));

/** @param {Page} page */
export const focused = (page) => page.evaluate(() => document.activeElement?.ariaLabel ?? document.activeElement?.firstChild?.textContent);

/** @type {(page: Page, label: string) => Promise<void>} */
export async function tabTo(page, label) {
  for (let presses = 0; await focused(page) !== label; presses++) {
    assert.ok(presses < 40, `Tab never reaches ${label}`);
    await page.keyboard.press('Tab');
  }
}

/**
 * Checks the page as it stands with axe, in both themes.
 * @param {Page} page
 */
export async function assertAccessible(page) {
  if (!await page.evaluate(() => 'axe' in window)) await page.evaluate(axe.source);
  for (const colorScheme of /** @type {const} */ (['dark', 'light'])) {
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
    const violations = await page.evaluate(async () => {
      const { violations: found } = await /** @type {typeof axe} */ (Reflect.get(window, 'axe')).run({ preload: false, resultTypes: ['violations'] });
      return found.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}: ${node.failureSummary}`));
    });
    assert.deepEqual(violations, [], `${colorScheme}: ${violations.join('\n')}`);
  }
}
