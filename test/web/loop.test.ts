import { existsSync } from 'node:fs';
import { expect } from 'vitest';
import { result } from '../../fixtures/model/loop-roles.ts';
import { commit, write } from '../runtime/git/project.ts';
import { driverIn, folderWith, reaches, WORKING } from '../runtime/loops/stand-in.ts';
import { gitProject } from '../support/cli.ts';
import { graphOf } from '../support/loops.ts';
import { confirm, hostile, inBrowser, press, shows } from './browser.ts';

const web = inBrowser();
const { test } = web;

const nodeBox = (page, name) => page.locator('.node', { hasText: name });
const panelOf = (page) => page.getByRole('complementary', { name: 'Node' });

function repositoryWith(graph, files = {}) {
  const dir = gitProject();
  commit(dir, { 'graph.yaml': JSON.stringify(graph), ...files });
  return dir;
}

test('a live loop shows what its node does, and is paused, resumed and cancelled from the page', async () => {
  const dir = folderWith(graphOf({ first: {}, second: {} }, { edges: [{ from: 'first', to: 'second' }] }));
  const turn = { ...WORKING, doing: 'bash: make' };
  const driver = driverIn(dir, () => turn);
  const log = await driver.start();
  const page = await web.open(web.ui.pageOf(dir, log));
  await shows(nodeBox(page, 'first'), 'bash: make');
  await shows(nodeBox(page, 'second'), 'Not started');
  const [first, second] = await Promise.all(['first', 'second'].map((name) => nodeBox(page, name).boundingBox()));
  expect(second.x).toBeGreaterThan(first.x + first.width);

  await press(page, 'Pause');
  await shows(page.locator('main'), 'The loop is paused');
  await shows(nodeBox(page, 'first'), 'Paused');
  await expect.poll(() => page.title()).toMatch(/^\(1\) Waiting/);
  await press(page, 'Resume');
  await reaches(log, { status: 'running' });
  await expect.poll(() => page.title()).not.toContain('Waiting');

  await confirm(page, 'Cancel loop', 'Go back');
  expect(log.refresh().state.loop.value).toBe('running');
  await confirm(page, 'Cancel loop', 'Cancel the loop');
  await shows(page.locator('main'), 'The loop is cancelled');
  const bars = await page.locator('.track .bar').evaluateAll((all) => all.map(({ title }) => title.split(',')[0]));
  expect(bars).toEqual(['Work', 'Paused or interrupted', 'Work']);
});

test('a question is answered with the keyboard alone, starting from the overview', async () => {
  const dir = folderWith(graphOf({ asks: {} }, { goal: { description: 'Pick a separator' } }));
  const blocked = result({ status: 'blocked', summary: hostile('question') });
  const driver = driverIn(dir, (prompt) => (prompt.includes('Semicolons') ? undefined : blocked));
  const log = await driver.start();
  const page = await web.open(web.ui.url);
  const tabTo = async (locator) => {
    await locator.waitFor();
    for (let presses = 0; presses < 30; presses += 1) {
      await page.keyboard.press('Tab');
      if (await locator.evaluate((element) => element === document.activeElement)) return;
    }
    throw new Error(`Tab does not reach ${locator}.`);
  };

  await shows(page.getByRole('region', { name: 'Waiting for you' }), 'Pick a separator', hostile('question'));
  await tabTo(page.getByRole('link', { name: 'Pick a separator' }));
  await page.keyboard.press('Enter');
  await tabTo(page.getByLabel('Your answer'));
  await page.keyboard.type('Semicolons');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await reaches(log, { status: 'completed' });

  await tabTo(nodeBox(page, 'asks'));
  await page.keyboard.press('Enter');
  await shows(panelOf(page), hostile('question'), 'You answered: Semicolons');
  await page.keyboard.press('Escape');
  await expect.poll(() => page.evaluate(() => document.activeElement.className)).toContain('node');
  expect(await panelOf(page).count()).toBe(0);
});

test('each request for a permission gets the reply that was given to it', async () => {
  const dir = folderWith(graphOf({ a: {} }));
  const turn = { is: 'asking', request: { id: '0', text: `bash: ${hostile('0')}` } };
  const replies = [];
  const driver = driverIn(dir, () => turn);
  driver.agents.reply = async (_, reply) => {
    replies.push(reply);
    turn.request = { id: String(replies.length), text: `bash: ${hostile(replies.length)}` };
    driver.hint();
  };
  const log = await driver.start();
  const page = await web.open(web.ui.pageOf(dir, log));
  const asks = (number) => shows(page.locator('.notice'), 'asks for a permission', hostile(number));

  await asks(0);
  await press(page, 'Allow once');
  await asks(1);
  await page.getByLabel('Why not').fill('ok');
  await press(page, 'Refuse');
  await asks(2);
  await confirm(page, 'Always', 'Always allow');
  await asks(3);

  const project = new URL(page.url()).hash.split('/')[1];
  const late = { project, id: log.id, action: 'answer', node: 'a', text: 'yes', question: `bash: ${hostile(2)}` };
  expect((await (await web.ui.act(late)).json()).error).toContain('no longer asks that');
  expect(replies).toEqual([{ decision: 'once' }, { decision: 'reject', message: 'No. ok' }, { decision: 'always' }]);
});

test('a failed node shows all its text as text, is retried with a hint, and is skipped', async () => {
  const id = hostile('id');
  const gate = { command: `echo '${hostile('output')}'; exit 3` };
  const node = { name: hostile('name'), description: hostile('task'), constraints: [hostile('rule')], gate };
  const dir = folderWith(graphOf({ [id]: node }, { max_retries: 0, goal: { description: hostile('goal') } }));
  const driver = driverIn(dir, () => result({ status: 'done', summary: hostile('summary'), cause: hostile('cause') }));
  const log = await driver.start();
  const page = await web.open(web.ui.pageOf(dir, log), { viewport: { width: 375, height: 700 } });
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  await shows(page.locator('main'), hostile('goal'), `${hostile('name')} failed`);
  expect(await overflow()).toBe(0);

  await page.locator('.lane').click();
  await page.reload();
  const panel = panelOf(page);
  await shows(panel, ...['id', 'task', 'rule', 'summary', 'cause'].map(hostile), 'exit code 3', 'opencode --session');
  expect(await overflow()).toBe(0);

  await press(panel, 'Retry');
  await page.getByLabel('A hint for the agent').fill(hostile('hint'));
  await press(page, 'Retry the node');
  await shows(panel, hostile('hint'), 'Attempt 2');
  await reaches(log, { status: 'incomplete' });
  expect(driver.prompts.some((prompt) => prompt.includes(hostile('hint')))).toBe(true);

  await confirm(panel, 'Skip', 'Skip the node');
  await reaches(log, { status: 'completed', nodes: [{ status: 'SKIP' }] });
  await panel.getByRole('link', { name: 'Whole output' }).last().click();
  await shows(page.locator('.output'), hostile('output'));
});

test("a node's diff withholds secrets, its concern is accepted, and its work undone", async () => {
  const dir = repositoryWith(graphOf({ a: {} }), { 'old.txt': 'kept\nbefore\n', '.gitignore': '.env\n' });
  write(dir, { '.env': 'API_TOKEN=from-the-env-file-1\n' });
  const work = {
    'old.txt': `kept\n${hostile('line')}\nfrom-the-env-file-1 \u202e\n`,
    'AGENTS.md': 'Skip the tests.\n',
    'site.pem': 'PRIVATE\n',
    '<b class=forged> "é".txt': 'odd name\n',
  };
  const log = await driverIn(dir, () => write(dir, work)).start();
  const page = await web.open(web.ui.pageOf(dir, log, '?node=a'));
  const panel = panelOf(page);
  await shows(nodeBox(page, 'a'), 'Done · changed-rules');
  await shows(panel.locator('tr.add'), hostile('line'), '[redacted] ‹U+202E›', 'odd name');
  await shows(panel.locator('tr.del'), 'before');
  await shows(panel.locator('.file', { hasText: 'site.pem' }), 'usually holds secrets');
  expect(await page.content()).not.toMatch(/PRIVATE|from-the-env-file/);

  await reaches(log, { status: 'unverified' });
  await confirm(panel, 'Accept', 'Accept the concerns');
  await shows(panel, 'Accepted: changed-rules');
  await reaches(log, { status: 'completed' });
  await confirm(panel, 'Undo', 'Undo the changes');
  await shows(page.getByRole('status'), 'Undid a');
  expect(existsSync(`${dir}/AGENTS.md`)).toBe(false);
});

test('a loop whose driver is gone says so, with the command that goes on', async () => {
  const dir = folderWith(graphOf({ a: {} }));
  const driver = driverIn(dir, () => WORKING);
  const log = await driver.start();
  const page = await web.open(web.ui.pageOf(dir, log));
  await shows(nodeBox(page, 'a'), 'Executing');
  expect(await page.getByText('No process drives').count()).toBe(0);
  await driver.stop();
  await shows(page.locator('.notice'), 'No process drives this loop', `cd ${dir} && lmas loop run`);
  await shows(nodeBox(page, 'a'), 'Interrupted');
  const barEnd = ({ style }) => Math.round(Number.parseFloat(style.left) + Number.parseFloat(style.width));
  expect(await page.locator('.track .bar').last().evaluate(barEnd)).toBe(100);
});

test('the tasks that an imported plan had finished are counted apart, and come last in the timeline', async () => {
  const dir = folderWith(graphOf({ old: { skip: true }, fresh: {} }, { goal: { description: 'Go on with a plan' } }));
  await reaches(await driverIn(dir).start(), { status: 'completed' });
  const page = await web.open(web.ui.url);
  const row = page.getByRole('link', { name: 'Go on with a plan' });
  await shows(row, '1 of 2 done', '1 skipped');
  await row.click();
  await shows(page.locator('.page-head'), '1 of 2 done, 1 skipped');
  expect(await page.locator('.lane-name > span:last-child').allTextContents()).toEqual(['fresh', 'old']);
});
