import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { BIN, tempFolder } from '../support/cli.ts';
import { HOLD, parseRecord, SLEEPER } from '../support/runs.ts';

const hasSmallDisks = spawnSync('unshare', ['-rm', 'mount', '-t', 'tmpfs', 'disk', tempFolder()]).status === 0;

/** A project on a 1 MB disk, which only the commands given to `sh` and `lmas` can see. */
async function smallDisk() {
  const dir = tempFolder();
  const holder = spawn('unshare', ['-rm', 'sh', '-c', 'mount -t tmpfs -o size=1m disk "$0" && echo && cat', dir]);
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, 'data');
  const enter = [`--target=${holder.pid}`, '--user', '--mount', '--preserve-credentials'];
  const sh = (script: string, args = [], env = {}) =>
    execa('nsenter', [...enter, 'sh', '-c', `cd "$0" && ${script}`, dir, ...args], { reject: false, env });
  return { sh, lmas: (args, env?) => sh('exec "$@"', [process.execPath, BIN, ...args], env) };
}

test.runIf(hasSmallDisks)('a job that fills the disk gets its wake, and every command still works', async () => {
  const { sh, lmas } = await smallDisk();
  const start = async (args, env?) => parseRecord((await lmas(['start', ...args], env)).stdout).run_id;
  const other = await start(['--', 'sh', '-c', HOLD]);
  // The padding takes the log close to the end of a block, so that its next records need a new one.
  const padding = ['--metadata', `pad=${'x'.repeat(3200)}`];
  const filler = await start([...padding, '--', 'sh', '-c', 'cat /dev/zero > big; exit 3'], SLEEPER);

  await expect.poll(async () => (await sh('cat .lmas/runs/*/events.jsonl')).stdout).toContain('wake.stranded');
  expect((await sh('cat .lmas/runs/"$1"/events.jsonl', [filler])).stdout.length).toBeGreaterThan(4096);
  for (const args of [[], ['status', filler], ['list'], ['cancel', other], ['prune', '--older-than', '0']]) {
    await sh('cat /dev/zero >> big');
    expect(await lmas(args), args.join(' ')).toMatchObject({ exitCode: 0, stderr: '' });
  }
  expect((await lmas(['list'])).stdout.split('\n').slice(1)).toEqual([expect.stringContaining('\tFAILED\t3\t')]);
});

test.runIf(hasSmallDisks).each([8, 16, 20, 24])('with %d kB free, start says whether the job ran', async (free) => {
  const { sh, lmas } = await smallDisk();
  await sh(`head -c ${1024 - free}k /dev/zero > big`);
  const { exitCode, stdout } = await lmas(['start', '--', 'touch', 'ran']);
  if (exitCode === 0) await lmas(['await', parseRecord(stdout).run_id]);
  expect(exitCode).toBe((await sh('test -e ran')).failed ? 2 : 0);
});
