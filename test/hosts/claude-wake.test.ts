import { existsSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createClaude } from '../../fixtures/hosts/claude.ts';
import { endProcessesUnder } from '../../fixtures/leftovers.ts';
import { listProcesses } from '../../runtime/system/process/table.ts';
import { read, release } from '../support/runs.ts';
import { bubblewrap, endJobs, runDirs, START, startsJob, wakeStatus, wakesIn } from '../support/shell-handoff.ts';

const claude = await createClaude();
const { home } = claude;
beforeAll(() => home.lmas(home.path, ['install', '--agent', 'claude'], { reject: true }));
afterAll(() => claude.dispose());

// Each of the two routes is tested with the other one shut.
const hookOnly = (command = START) => claude.shell(`unset CLAUDE_CODE_MESSAGING_SOCKET; ${command}`);
const PATIENT = 'export LMAS_CLAUDE_NATIVE_GRACE_SECONDS=600';
const HASTY = 'export LMAS_CLAUDE_NATIVE_GRACE_SECONDS=0.01';

async function asleep(call, options = {}, files = {}) {
  const project = claude.project(startsJob(call), files);
  const session = project.openSession(options);
  await session.prompt('Start the job.');
  return { project, session };
}

/** A later turn comes after anything that was queued, so a second wake would show by its end. */
async function expectWakes(project, session, count: number) {
  await expect.poll(() => wakesIn(project).length).toBeGreaterThanOrEqual(count);
  await session.prompt('Anything else?');
  await session.close();
  expect(wakesIn(project)).toHaveLength(count);
}

test('an open session is woken once, after no request and no waiting process', async () => {
  const { project, session } = await asleep(hookOnly(`${PATIENT}; ${START}`));
  expect(project.requests[0].text).toContain('openclaude-loop:let-my-agent-sleep');
  expect(project.requests.map(({ afterTool }) => afterTool)).toEqual([false, true]);
  const lmasProcesses = () =>
    listProcesses().filter((entry) => entry.command().startsWith(`${process.execPath} ${home.path}`));
  await expect.poll(lmasProcesses).toEqual([]);

  await endJobs(project);
  await expectWakes(project, session, 1);
  expect(wakesIn(project)[0]).toMatch(/status: SUCCEEDED\n.*\| trained\n/s);
  expect(await wakeStatus(project)).toBe('sent, unconfirmed');
});

test("a session is woken when its job's supervisor was killed, with nobody running lmas", async () => {
  const { project, session } = await asleep(hookOnly(`${PATIENT}; ${START}`));
  process.kill(Number(/^pid (\d+)/.exec(read(runDirs(project)[0], 'job/status'))[1]), 'SIGKILL');
  release(project.dir);
  await expectWakes(project, session, 1);
  expect(wakesIn(project)[0]).toContain('status: LOST');
});

test('a closed session is not resumed, and gets its wake when it is reopened, while another does not', async () => {
  const { project, session } = await asleep(hookOnly(`${HASTY}; ${START}`));
  await session.close();
  await endJobs(project);
  expect(await wakeStatus(project)).toMatch(/^undelivered: Claude Code does not have the session open/);
  expect(project.requests).toHaveLength(2);

  await project.run('Something else.');
  expect(wakesIn(project)).toEqual([]);
  // Only the TUI counts as attended, so the hook is given here what the TUI gives it.
  const input = JSON.stringify({
    hook_event_name: 'SessionStart',
    source: 'startup',
    session_id: 'new',
    cwd: project.dir,
  });
  const { systemMessage } = JSON.parse((await project.lmas(['claude-hook', 'watch'], { input })).stdout);
  expect(systemMessage).toMatch(new RegExp(`ended as SUCCEEDED .* \`claude --resume ${session.id}\``));

  await expectWakes(project, project.openSession({ resume: session.id }), 1);
  expect(await wakeStatus(project)).toBe('sent, unconfirmed');
});

test('a one-shot session, which would drop a wake, keeps it until it is resumed', async () => {
  const project = claude.project(async ({ text, afterTool }) => {
    if (text.includes('Start the job')) return claude.shell(`export LMAS_CLAUDE_NATIVE_GRACE_SECONDS=2; ${START}`);
    if (afterTool) await endJobs(project);
  });
  const { session_id } = JSON.parse((await project.run('Start the job.')).stdout);
  expect(await wakeStatus(project)).toMatch(/^undelivered/);
  await project.run('And now?', ['--resume', session_id]);
  expect(wakesIn(project)).toHaveLength(1);
});

test('a job that was lost with everything else, as in a reboot, wakes the reopened session', async () => {
  const { project, session } = await asleep(hookOnly());
  await session.close();
  await endProcessesUnder(join(home.path, '..'));
  await expectWakes(project, project.openSession({ resume: session.id }), 1);
  expect(wakesIn(project)[0]).toContain('status: LOST');
});

test('a cleared conversation gets the wakes of the one before it, three that end together once each', async () => {
  const three = [1, 2, 3].map((n) => `${START} job${n}`).join('; ');
  const { project, session } = await asleep(hookOnly(`${PATIENT}; ${three}; cd .git`));
  await session.prompt('/clear');
  await endJobs(project);
  await expectWakes(project, session, 3);
  expect(new Set(wakesIn(project).map((wake) => wake.split('\n')[0])).size).toBe(3);
  expect(JSON.stringify(project.requests.at(-1).messages)).not.toContain('Start the job');
});

test("with no hook to take it, the wake goes through the session's socket, and the token stays out of the log", async () => {
  const call = claude.shell(`${HASTY}; ${START}; echo -n $CLAUDE_CODE_MESSAGING_TOKEN > token`);
  const { project, session } = await asleep(call, { args: ['--settings', '{"disableAllHooks":true}'] });
  await endJobs(project);
  await expectWakes(project, session, 1);
  expect(read(runDirs(project)[0], 'events.jsonl')).not.toContain(read(project.dir, 'token'));
});

test.runIf(bubblewrap)('in the sandbox nothing starts, and the way out that lmas names asks the user', async () => {
  symlinkSync(bubblewrap, join(home.bin, 'bwrap'));
  // The sandbox insists on socat for its network proxy, which this test does not use.
  const socat = `const [kind, path] = process.argv[2].split(/[:,]/);
    if (kind === 'UNIX-LISTEN') require('node:net').createServer().listen(path);`;
  writeFileSync(join(home.bin, 'socat'), `#!/usr/bin/env node\n${socat}`, { mode: 0o755 });
  const started = [];
  const project = claude.project(({ text, afterTool }) => {
    if (!afterTool) return claude.shell(START);
    started.push(existsSync(join(project.dir, '.lmas')));
    if (text.includes('dangerouslyDisableSandbox')) {
      return { tool: 'Bash', input: { command: START, dangerouslyDisableSandbox: true } };
    }
  });
  const approval = { hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } };
  const user = { type: 'command', command: `echo asked >> approvals; echo '${JSON.stringify(approval)}'` };
  const settings = {
    sandbox: { enabled: true, failIfUnavailable: true },
    hooks: { PermissionRequest: [{ hooks: [user] }] },
  };
  await project.run('Start the job.', ['--settings', JSON.stringify(settings)]);
  expect(project.requests[1].text).toContain('lmas: Nothing was done: this shell is in a sandbox');
  expect([started, read(project.dir, 'approvals')]).toEqual([[false, true], 'asked\n']);
  expect((await project.lmas(['list'])).stdout).toContain('RUNNING');
});

test('doctor runs the hook for real, and so notices when hooks are turned off', async () => {
  const doctor = () => home.lmas(home.path, ['doctor', '--agent', 'claude']);
  expect(await doctor()).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('ran its hook') });
  home.write('.claude/settings.json', {
    ...JSON.parse(read(home.path, '.claude/settings.json')),
    disableAllHooks: true,
  });
  expect(await doctor()).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('did not run the plugin') });
});

test('after uninstall Claude Code knows nothing of the plugin', async () => {
  const project = claude.project();
  await project.lmas(['uninstall', '--agent', 'claude'], { reject: true });
  await project.run('Hello.');
  expect(JSON.stringify(project.requests[0].body)).not.toContain('let-my-agent-sleep');
  expect(JSON.parse((await project.claude(['plugin', 'marketplace', 'list', '--json'])).stdout)).toEqual([]);
});
