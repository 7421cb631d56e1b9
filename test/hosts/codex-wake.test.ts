import { chmodSync, existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createClaude } from '../../fixtures/hosts/claude.ts';
import { createCodex } from '../../fixtures/hosts/codex.ts';
import { eventsOf, eventTypes, read, release, untilUnwatched } from '../support/runs.ts';
import { bubblewrap, endJobs, runDirs, START, startsJob, wakeStatus, wakesIn } from '../support/shell-handoff.ts';

const codex = await createCodex();
const { home, model } = codex;
beforeAll(() => home.lmas(home.path, ['install', '--agent', 'codex'], { reject: true }));
afterAll(() => codex.dispose());

const approved = (command: string) =>
  codex.shell(command, { sandbox_permissions: 'require_escalated', justification: 'It must outlive the command.' });

async function asleep(command = START) {
  const project = codex.project(startsJob(approved(command)));
  const session = await project.openSession();
  await session.prompt('Start the job.');
  return { project, session };
}

/** Codex empties its queue in order, so a second wake would come before a message that is queued after it. */
async function expectWakes(project, id: string, count: number, reopen?: () => Promise<unknown>) {
  await project.codex(['queue', '--thread', id, '--message', 'Anything else?'], { reject: true });
  await reopen?.();
  await expect.poll(() => project.requests.at(-1).text).toContain('Anything else?');
  expect(wakesIn(project)).toHaveLength(count);
}

test('an open thread is woken once', async () => {
  const { project, session } = await asleep();
  expect(JSON.stringify(project.requests[0].body)).toContain('let-my-agent-sleep/SKILL.md');
  expect(project.requests).toHaveLength(2);
  await endJobs(project);
  await expectWakes(project, session.id, 1);
  expect(wakesIn(project)[0]).toMatch(/status: SUCCEEDED\n.*\| trained\n/s);
  expect(await wakeStatus(project)).toBe('sent, unconfirmed');
  await session.close();
});

test('a closed thread gets its wakes when it is reopened, three that end together once each', async () => {
  const { project, session } = await asleep([1, 2, 3].map((n) => `${START} job${n}`).join('; '));
  await session.close();
  await endJobs(project);
  expect(project.requests).toHaveLength(2);
  await expectWakes(project, session.id, 3, () => project.openSession({ resume: session.id }));
  expect(new Set(wakesIn(project)).size).toBe(3);
});

test.each(['before:wake', 'after:wake'])('a watcher that dies %s leaves exactly one wake', async (point) => {
  const { project, session } = await asleep(`LMAS_CRASH_AT=${point} ${START}`);
  await session.close();
  const [dir] = runDirs(project);
  release(project.dir);
  await expect.poll(() => eventTypes(dir)).toContain('wake.sending');
  await untilUnwatched(dir);
  expect(eventTypes(dir).at(-1)).toBe('wake.sending');
  expect(read(dir, 'watcher.log')).toContain(`crashing at ${point}`);
  await expect.poll(() => wakeStatus(project)).toBe('sent, unconfirmed');
  await expectWakes(project, session.id, 1, () => project.openSession({ resume: session.id }));
});

test('a wake that `codex queue` refuses once is sent again', async () => {
  const locked = home.write('locked-once', `#!/bin/sh\nmkdir ~/was-locked && exit 1\nexec ${home.bin}/codex "$@"\n`);
  chmodSync(locked, 0o755);
  const { project, session } = await asleep(`LMAS_CODEX_BIN=${locked} ${START}`);
  await session.close();
  await endJobs(project);
  expect(eventTypes(runDirs(project)[0]).slice(-3)).toEqual(['wake.stranded', 'wake.sending', 'wake.delivered']);
  await expectWakes(project, session.id, 1, () => project.openSession({ resume: session.id }));
});

test('a wake is kept while `codex` cannot be run', async () => {
  const program = home.write('broken/codex', `#!/bin/sh\nexec ${home.bin}/codex "$@"\n`);
  chmodSync(program, 0o755);
  const project = codex.project();
  const session = await project.openSession();
  await session.prompt('Hello.');
  const env = { CODEX_THREAD_ID: session.id, PATH: `${dirname(program)}:/usr/bin:/bin` };
  await home.run(project.dir, process.execPath, [join(home.bin, 'lmas'), 'start', '--', 'chmod', '-x', program], {
    env,
  });
  await expect.poll(() => wakeStatus(project)).toMatch(/^undelivered: /);
  chmodSync(program, 0o755);
  await expect.poll(() => wakesIn(project)).toHaveLength(1);
  await session.close();
});

test('a thread that Codex does not know leaves the wake undelivered, with the reason', async () => {
  const project = codex.project();
  const env = { CODEX_THREAD_ID: '00000000-0000-7000-8000-000000000000' };
  await project.lmas(['start', '--', 'true'], { env, reject: true });
  await expect.poll(() => wakeStatus(project)).toMatch(/^undelivered: codex queue failed: .*00000000/);
  await project.lmas(['loop', 'cleanup', '--all'], { reject: true });
  await untilUnwatched(runDirs(project)[0]);
});

test.runIf(bubblewrap)('in the sandbox nothing starts, and the way out that lmas names asks the user', async () => {
  const started = [];
  const project = codex.project(({ text, afterTool }) => {
    if (!afterTool) return codex.shell(START);
    started.push(existsSync(join(project.dir, '.lmas')));
    if (text.includes('require_escalated')) return approved(START);
  });
  const session = await project.openSession();
  await session.prompt('Start the job.');
  await session.close();
  expect(project.requests[1].text).toContain('lmas: Nothing was done: this shell is in a sandbox');
  expect([started, session.approvals()]).toEqual([[false, true], 1]);
  expect((await project.lmas(['list'])).stdout).toContain('RUNNING');
});

test.runIf(bubblewrap)('an ordinary container is not taken for the sandbox', async () => {
  const container = `${bubblewrap} --unshare-user --unshare-pid --dev-bind / / --proc /proc`;
  const project = codex.project(startsJob(codex.shell(`PATH=${home.bin}:$PATH ${container} ${START}`)));
  await project.run('Start the job.', ['-s', 'danger-full-access']);
  expect(project.requests[1].text).toContain('LMAS_HANDOFF v1');
});

test('of two agents, one inside the other, the inner is woken unless --adapter says otherwise', async () => {
  const claude = await createClaude({ home, model });
  const startTwo =
    'lmas=~/.local/share/lmas/bin/lmas; $lmas start -- sleep 600; $lmas start --adapter OUTER -- sleep 601';
  const handoffs = (project) =>
    Object.fromEntries(
      runDirs(project)
        .map((dir) => eventsOf(dir)[0])
        .map(({ command, handoff }) => [command[1], handoff.adapter]),
    );
  const agents = (outer: string, startInner: string) => (request) => {
    if (request.afterTool) return undefined;
    const shell = request.tools.includes('Bash') ? claude.shell : codex.shell;
    return shell(request.text.includes('You are outside') ? startInner : startTwo.replace('OUTER', outer));
  };

  const inClaude = claude.project(agents('claude', 'codex exec -s danger-full-access Go </dev/null'));
  await inClaude.run('You are outside.');
  expect(handoffs(inClaude)).toEqual({ 600: 'codex', 601: 'claude' });

  const startClaude = `echo Go | ${home.bin}/claude -p --permission-mode manual --allowedTools Bash`;
  const inCodex = codex.project(agents('codex', `ANTHROPIC_API_KEY=dummy-key ${startClaude}`));
  await inCodex.run('You are outside.', ['-s', 'danger-full-access']);
  expect(handoffs(inCodex)).toEqual({ 600: 'claude', 601: 'codex' });
});

test('doctor asks Codex whether it sees the skill, and calls its model only if asked', async () => {
  const doctor = (...args: string[]) => home.lmas(home.path, ['doctor', '--agent', 'codex', ...args]);
  const requests = model.requests.length;
  expect(await doctor()).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/offers the skill.*\n.*ok +It starts headless/),
  });
  expect(model.requests).toHaveLength(requests);
  expect((await doctor('--call-model')).stdout).toContain('its model answers');
  expect(model.requests).toHaveLength(requests + 1);
  await home.lmas(home.path, ['uninstall', '--agent', 'codex']);
  expect(await doctor()).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('does not offer the skill') });
});
