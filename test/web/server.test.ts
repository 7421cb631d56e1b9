import { existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { basename } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startRun } from '../../runtime/runs/start.ts';
import { awaitRun } from '../../runtime/runs/wait.ts';
import { knownProjectsDir } from '../../runtime/system/known-projects.ts';
import { findProject } from '../../runtime/system/project.ts';
import { commit } from '../runtime/git/project.ts';
import { driverIn, folderWith, reaches, WORKING } from '../runtime/loops/stand-in.ts';
import { gitProject, lmas, tempFolder } from '../support/cli.ts';
import { graphOf } from '../support/loops.ts';
import { keyOf, startUi } from './ui.ts';

const SECRET = 'in-the-servers-environment-1';
let ui;

beforeAll(async () => {
  ui = await startUi(tempFolder(), undefined, { DEPLOY_TOKEN: SECRET });
});
afterAll(() => ui.stop());

async function finishedRun(script, cwd = tempFolder()) {
  const log = await startRun({ project: findProject(cwd), command: ['sh', '-c', script], cwd, env: process.env });
  await awaitRun(log);
  return { cwd, log, query: { project: keyOf(cwd), id: log.id } };
}

async function runningLoop() {
  const dir = folderWith(graphOf({ a: {} }));
  const log = await driverIn(dir, () => WORKING).start();
  return { dir, log, cancel: { project: keyOf(dir), id: log.id, action: 'cancel' } };
}

/** `fetch` would not send another Host. */
function statusOf(url, headers = {}) {
  return new Promise((resolve) => get(url, { headers }, (response) => resolve(response.resume().statusCode)));
}

test.each(['/', '/page.js', '/page.css', '/api/work', '/api/live', '/api/act', '/other'])(
  '%s is not served without the token',
  async (path) => {
    const queries = ['', '?token=', '?token=wrong', '?ticket='];
    const statuses = await Promise.all(queries.map((query) => statusOf(ui.url.origin + path + query)));
    expect(statuses).toEqual([401, 401, 401, 401]);
  },
);

test('it answers under a local name with any port, and under no other', async () => {
  const hosts = ['localhost:9000', '127.0.0.1', 'site.example', 'localhost.site.example', '127.0.0.1.site.example'];
  expect(await Promise.all(hosts.map((host) => statusOf(ui.api('work'), { host })))).toEqual([200, 200, 403, 403, 403]);
});

test.runIf(process.platform === 'linux')('it listens on loopback alone', () => {
  const port = Number(ui.url.port).toString(16).toUpperCase().padStart(4, '0');
  const sockets = ['tcp', 'tcp6'].map((name) => `/proc/net/${name}`).filter(existsSync);
  const listening = sockets.flatMap(
    (file) => readFileSync(file, 'utf8').match(RegExp(`\\w+:${port} 0+:0000 0A`, 'g')) ?? [],
  );
  expect(listening.map((line) => line.split(':')[0])).toEqual(['0100007F']);
});

test('another site can neither read nor act, even with the token', async () => {
  const { log, cancel } = await runningLoop();
  for (const origin of ['https://site.example', 'http://127.0.0.1:1', 'null']) {
    expect([await statusOf(ui.api('work'), { origin }), (await ui.act(cancel, { origin })).status]).toEqual([403, 403]);
  }
  expect((await fetch(`${ui.url.origin}/api/act`, { method: 'POST', body: JSON.stringify(cancel) })).status).toBe(401);
  expect(log.refresh().state.loop.value).toBe('running');
  expect((await ui.act(cancel, { origin: ui.url.origin })).status).toBe(200);
  expect(log.refresh().state.loop.value).toBe('cancelled');
});

test('the page may load nothing from elsewhere, be framed by nobody, and pass its token to nobody', async () => {
  const headers = Object.fromEntries((await fetch(ui.url)).headers);
  expect(headers['content-security-policy']).toMatch(/default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  expect(headers).toMatchObject({ 'referrer-policy': 'no-referrer', 'cache-control': 'no-store' });
  expect(headers).not.toHaveProperty('set-cookie');
});

test("an agent of a loop can neither start the server in its project, nor steer that project from another's", async () => {
  const { dir, log, cancel } = await runningLoop();
  const env = { LMAS_ROLE_OF: dir };
  expect((await lmas(dir, ['ui', '--no-open'], { env })).stderr).toContain('a decision for the user');
  const agents = await startUi(tempFolder(), undefined, env);
  onTestFinished(agents.stop);
  expect((await (await agents.act(cancel)).json()).error).toContain('a decision for the user');
  expect(log.refresh().state.loop.value).toBe('running');
});

test('the browser is opened at an address that has no token, and works once', async () => {
  const bin = tempFolder();
  for (const name of ['xdg-open', 'open'])
    writeFileSync(`${bin}/${name}`, `#!/bin/sh\necho "$1" > ${bin}/new && mv ${bin}/new ${bin}/opened`, {
      mode: 0o755,
    });
  const opening = await startUi(bin, [], { PATH: `${bin}:${process.env.PATH}` });
  onTestFinished(opening.stop);
  await expect.poll(() => existsSync(`${bin}/opened`)).toBe(true);
  const address = readFileSync(`${bin}/opened`, 'utf8').trim();
  expect(address).not.toContain(opening.url.searchParams.get('token'));
  expect((await fetch(address)).url).toBe(String(opening.url));
  expect((await fetch(address)).status).toBe(401);
});

test('a port that is taken, or is none, is refused with the cause', async () => {
  const [taken, wrong] = await Promise.all(
    [ui.url.port, '70000'].map((port) => lmas(tempFolder(), ['ui', '--port', port])),
  );
  expect(taken).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('it is in use') });
  expect(wrong).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('from 0 to 65535') });
});

test("secrets are masked in every view: the server's own, the project's and well-known keys", async () => {
  const secrets = [SECRET, 'in-the-projects-file-2', `sk-${'a1'.repeat(12)}`];
  const { cwd, query } = await finishedRun(`echo ${secrets.join(' ')}`);
  writeFileSync(`${cwd}/.env`, `DB_PASSWORD=${secrets[1]}\n`);
  for (const view of ['work', 'logs', 'run', 'output', 'events', 'moment']) {
    const text = JSON.stringify(
      await ui.get(view, view === 'work' ? {} : { ...query, at: view === 'moment' ? 0 : 999 }),
    );
    expect(text, view).toContain('[redacted] [redacted] [redacted]');
    expect(secrets.filter((secret) => text.includes(secret))).toEqual([]);
  }
});

test('paging back through output loses no line and cuts none', async () => {
  const { log, query } = await finishedRun('seq 1 40000');
  const parts = [await ui.get('output', query)];
  while (parts[0].start > 0) parts.unshift(await ui.get('output', { ...query, at: parts[0].start }));
  expect(parts.length).toBeGreaterThan(3);
  expect(parts.filter(({ text }) => !text.endsWith('\n'))).toEqual([]);
  expect(parts.map(({ text }) => text).join('')).toBe(readFileSync(`${log.dir}/stdout.log`, 'utf8'));
});

test("the run of a review's proof shows the proof's output", async () => {
  const cwd = gitProject();
  commit(cwd, { 'PLAN.md': '```proof\necho proved\n```\n' });
  await lmas(cwd, ['review', 'authorize', '--builder', 'claude', '--unreviewed-spec']);
  const query = { project: keyOf(cwd), id: JSON.parse((await lmas(cwd, ['review', 'proof', '--json'])).stdout).run_id };
  expect(await ui.get('output', query)).toMatchObject({ file: 'stdout.txt', text: 'proved\n' });
  expect((await ui.get('run', query)).title).toBe('Proof of PLAN.md');
});

test("an address reaches only a run's own output", async () => {
  const { cwd, log, query } = await finishedRun('echo own');
  writeFileSync(`${cwd}/private`, 'private text');
  symlinkSync(`${cwd}/private`, `${log.dir}/stdout.1.log`);
  for (const file of ['../../../private', 'events.jsonl', 'stdout.1.log'])
    expect(await ui.get('output', { ...query, file })).toMatchObject({ file: 'stdout.log', text: 'own\n' });
  expect((await ui.get('run', { ...query, id: `../runs/${log.id}` })).error).toContain('There is no run');
  expect((await fetch(ui.api('output', { ...query, at: -1 }))).status).toBe(400);
});

test('`lmas --all` and /api/work list the same work of every project, until the list of projects is deleted', async () => {
  const { cwd, log: run } = await finishedRun('exit 4');
  const dir = folderWith(graphOf({ a: { gate: { command: 'true' } } }));
  const loop = await driverIn(dir).start();
  await reaches(loop, { status: 'completed' });
  const ofBoth = ({ ended }) => ended.filter(({ project }) => [cwd, dir].includes(project.root));
  const printed = ofBoth(JSON.parse((await lmas(tempFolder(), ['--all', '--json'])).stdout));
  expect(printed).toMatchObject([
    { id: loop.id, cost: 0.01, project: { name: basename(dir) } },
    { id: run.id, status: 'FAILED', next: `cd ${cwd} && lmas status ${run.id}` },
  ]);
  expect(ofBoth(await ui.get('work'))).toEqual(printed);
  expect((await lmas(cwd, ['--all'])).stdout).toMatch(RegExp(`${basename(dir)}: graph.yaml: 1 DONE\n.*\\$0.01`));

  rmSync(knownProjectsDir(), { recursive: true });
  await finishedRun('true', cwd);
  expect((await ui.get('work')).projects.map(({ root }) => root)).toEqual([cwd]);
});
