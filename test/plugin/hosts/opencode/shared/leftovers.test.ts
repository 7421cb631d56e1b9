import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { endShellCommands } from '../../../../../plugin/hosts/opencode/shared/leftovers.ts';
import { settleRun } from '../../../../../runtime/runs/settle.ts';
import { startRun } from '../../../../../runtime/runs/start.ts';
import { cancelRun } from '../../../../../runtime/runs/wait.ts';
import { listProcesses, signalAll } from '../../../../../runtime/system/process/table.ts';
import { findProject } from '../../../../../runtime/system/project.ts';
import { tempFolder } from '../../../../support/cli.ts';

const session = `ses_${crypto.randomUUID()}`;
const env = { ...process.env, LMAS_OPENCODE_SESSION_ID: session };
const isAlive = (wanted: number) => listProcesses().some(({ pid }) => pid === wanted);

/** Starts a `sleep` as a host's shell tool would, and returns its pid. */
async function command(variables: object, { isBackground = false } = {}) {
  const script = `sleep 600 & echo $!; ${isBackground ? '' : 'wait'}`;
  const shell = spawn('/bin/sh', ['-c', script], { env: { ...env, ...variables }, detached: true });
  const [output] = await Promise.all([once(shell.stdout, 'data'), isBackground && once(shell, 'exit')]);
  const pid = Number(String(output));
  onTestFinished(() => signalAll([pid].filter(isAlive), 'SIGKILL'));
  return pid;
}

test("a session's commands end, in the background too, and not its jobs or another session's commands", async () => {
  const pids = {
    stray: await command({}),
    background: await command({}, { isBackground: true }),
    ofAnotherSession: await command({ LMAS_OPENCODE_SESSION_ID: `${session}2` }),
  };
  const cwd = tempFolder();
  const job = await startRun({ project: findProject(cwd), command: ['sleep', '600'], cwd, env });

  await endShellCommands(session);
  expect(Object.keys(pids).filter((name) => !isAlive(pids[name]))).toEqual(['stray', 'background']);
  await settleRun(job);
  expect(job.state.run.value).toBe('running');
  await cancelRun(job, { reason: 'the test is over' });
});
