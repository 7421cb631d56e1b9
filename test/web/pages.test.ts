import { appendFileSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { finding, verdict } from '../../fixtures/model/verdicts.ts';
import { packagePath } from '../../runtime/package.ts';
import { startRun } from '../../runtime/runs/start.ts';
import { findProject } from '../../runtime/system/project.ts';
import { write } from '../runtime/git/project.ts';
import { driverIn, folderWith, reaches } from '../runtime/loops/stand-in.ts';
import { StandInReview } from '../runtime/reviews/stand-in.ts';
import { lmas, tempFolder } from '../support/cli.ts';
import { graphOf } from '../support/loops.ts';
import { confirm, hostile, inBrowser, shows } from './browser.ts';
import { keyOf, startUi } from './ui.ts';

const web = inBrowser();
const { test } = web;

const region = (page, name) => page.getByRole('region', { name });

async function ownUi(...args) {
  const ui = await startUi(...args);
  onTestFinished(ui.stop);
  return ui;
}

test('the overview begins empty, and gains a run whose output is followed until it is cancelled', async () => {
  const page = await web.open(web.ui.url);
  await shows(page.locator('main'), 'Nothing has run yet', 'lmas start');

  const cwd = tempFolder();
  const command = ['sh', '-c', `exec sleep 600 # ${hostile('command')}`];
  const metadata = [['note', hostile('metadata')]];
  const log = await startRun({ project: findProject(cwd), command, cwd, env: process.env, metadata });
  await region(page, 'Running')
    .getByRole('link', { name: hostile('command') })
    .click();
  await shows(page.locator('main'), 'No output yet', hostile('metadata'));

  const stdout = `${log.dir}/stdout.log`;
  appendFileSync(stdout, `\u001b[31m${hostile('output')}\u001b[0m\n10%\r100%\n`);
  await expect.poll(() => page.locator('.output').innerText()).toBe(`${hostile('output')}\n100%\n`);
  appendFileSync(stdout, `${'filler\n'.repeat(20_000)}the last line\n`);
  await shows(page.locator('.output'), 'the last line');
  await page.getByRole('link', { name: 'Start', exact: true }).click();
  await shows(page.locator('.output'), hostile('output'));

  await confirm(page, 'Cancel run', 'Cancel the run');
  await shows(page.locator('.page-head'), 'Cancelled');
  expect(log.refresh().state.run.value).toBe('cancelled');
});

test('a review shows its evidence, each finding with its answer, and what was built', async () => {
  const fields = Object.fromEntries(['title', 'evidence', 'recommendation', 'path'].map((key) => [key, hostile(key)]));
  const answers = [verdict('REVISE', { summary: hostile('summary'), findings: [finding('F1', fields)] })];
  const review = new StandInReview(() => answers.shift() ?? verdict('APPROVED'));
  await review.plan();
  write(review.root, { 'PLAN.feedback.json': JSON.stringify([{ id: 'F1', accepted: false, reason: hostile('why') }]) });
  await review.plan({ feedback: 'PLAN.feedback.json' });
  const page = await web.open(web.ui.pageOf(review.root, review.command().log));
  await shows(region(page, 'Rounds'), hostile('summary'), ...Object.values(fields), `Rejected. ${hostile('why')}`);
  await shows(page.locator('.notice'), 'This is your decision', 'lmas review authorize');

  await review.authorize('claude', false);
  write(review.root, { 'greeting.txt': 'hello there\n' });
  await review.prove();
  await shows(region(page, 'Evidence'), /Proof\s+Holds/, /Inspection\s+Missing/);
  await shows(region(page, 'Changes'), 'greeting.txt', 'hello there');

  write(review.root, { 'greeting.txt': 'edited since\n' });
  await page.reload();
  await shows(region(page, 'Evidence'), /Proof\s+Stale/);
});

test('the slider shows a loop as of any event, also once its log is damaged and archived', async () => {
  const dir = folderWith(graphOf({ a: {} }));
  const driver = driverIn(dir);
  const log = await driver.start();
  await reaches(log, { status: 'completed' });
  await driver.stop();
  const page = await web.open(web.ui.pageOf(dir, log, '/events'));
  await shows(page.locator('.node'), 'Done');
  await expect.poll(() => page.locator('.events li').count()).toBe(log.refresh().length);

  await page.getByRole('slider').press('Home');
  await shows(page.locator('.node'), 'Not started');
  await shows(region(page, 'Record'), '"type": "loop.started"');
  await page.getByRole('link', { name: 'turn.started' }).click();
  await page.reload();
  await shows(page.locator('.node'), 'Executing');

  writeFileSync(`${log.file}.new`, readFileSync(log.file, 'utf8').replace('"node.passed"', '"node.failed"'));
  renameSync(`${log.file}.new`, log.file);
  await shows(page.locator('.notice'), 'This log is damaged', 'is not a valid "node.failed"', 'lmas loop cleanup');
  await lmas(dir, ['loop', 'cleanup']);
  await page.goto(`${web.ui.url}#/${keyOf(dir)}/loop`);
  await page.locator('.row', { hasText: 'Damaged' }).click();
  await shows(page.locator('main'), 'This log is damaged', 'Timeline');
  expect([log.exists, await page.getByRole('button', { name: /Cancel|Retry/ }).count()]).toEqual([false, 0]);
});

test('the sample state opens, in the dark too, with nothing to press', async () => {
  const env = { LMAS_STATE_DIR: '.lmas.example', XDG_STATE_HOME: tempFolder() };
  const page = await web.open((await ownUi(packagePath('.'), undefined, env)).url, { colorScheme: 'dark' });
  await page.getByRole('link', { name: 'Let customers export' }).click();
  await shows(page.locator('main'), 'Read-only', 'Email large exports failed', 'changed-checks');
  await shows(page.locator('.legend'), 'Work', 'Gate', 'Review', 'Sleep', 'Waiting for you', 'Failed attempt');
  expect(await page.getByRole('button', { name: /Accept|Retry/ }).count()).toBe(0);
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe('rgb(14, 17, 23)');
  await page.goBack();
  await page.getByRole('link', { name: 'Review of' }).click();
  await shows(region(page, 'Evidence'), 'APPROVED by claude');
  await page.getByRole('navigation', { name: 'Breadcrumb' }).getByRole('link').nth(1).click();
  await shows(page.locator('.row strong'), 'Plan review of PLAN.md', 'Proof of PLAN.md');
});

test('a lost connection is shown, and the tab goes on once the new address is opened', async () => {
  const first = await startUi(tempFolder());
  const page = await web.open(`${first.url}#/nowhere`);
  await shows(page.locator('main'), 'There is no such project');
  await first.stop();
  await shows(page.getByRole('alert'), 'The connection to lmas ui is lost');

  const second = await ownUi(tempFolder(), ['--no-open', '--port', first.url.port]);
  await shows(page.getByRole('alert'), 'lmas ui has been restarted');
  await (await page.context().newPage()).goto(String(second.url));
  await page.waitForURL(`${second.url}#/nowhere`);
  await shows(page.locator('.connection'), 'Live');
});
