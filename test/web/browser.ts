import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { tempFolder } from '../support/cli.ts';
import { CHROMIUM, launchBrowser, startUi } from './ui.ts';

/** Markup, which the page must show as text. */
export const hostile = (name: string) => `<img src=x onerror=alert(1)><b class=forged>${name}</b>`;

/** One browser and one server for a test file. Without Chromium its tests are skipped, and it says so. */
export function inBrowser() {
  const shared = { ui: undefined, open, test: test.skipIf(!CHROMIUM) };
  let browser;
  if (!CHROMIUM) console.warn('The tests of the web view in a browser are skipped: there is no chromium on PATH.');

  beforeAll(async () => {
    if (CHROMIUM) [browser, shared.ui] = await Promise.all([launchBrowser(), startUi(tempFolder())]);
  });
  afterAll(() => Promise.all([browser?.close(), shared.ui?.stop()]));

  /** The test fails if the page throws, breaks its security policy, makes markup of text or asks another server. */
  async function open(address, options = {}) {
    const context = await browser.newContext(options);
    const page = await context.newPage();
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on('request', (request) => request.url().startsWith(new URL(address).origin) || faults.push(request.url()));
    onTestFinished(async () => {
      const forged = await page.locator('img, .forged').count();
      await context.close();
      expect({ faults, forged }).toEqual({ faults: [], forged: 0 });
    });
    await page.goto(String(address));
    return page;
  }

  return shared;
}

export async function shows(locator, ...texts) {
  const poll = () => expect.poll(async () => (await locator.allInnerTexts()).join('\n'));
  for (const text of texts) await (typeof text === 'string' ? poll().toContain(text) : poll().toMatch(text));
}

export function press(within, name) {
  return within.getByRole('button', { name, exact: true }).click();
}

/** Presses a button that asks first, and agrees. */
export async function confirm(within, name, agreement) {
  await press(within, name);
  await press(within.getByRole('dialog'), agreement);
}
