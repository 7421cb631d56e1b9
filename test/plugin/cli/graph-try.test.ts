import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { until } from '../../../fixtures/until.ts';
import { listProcesses } from '../../../runtime/system/process/table.ts';
import { lmas, tempFolder } from '../../support/cli.ts';

function projectWith(nodes, edges = []) {
  const dir = tempFolder();
  mkdirSync(join(dir, 'api'));
  writeFileSync(join(dir, 'target.yaml'), JSON.stringify({ graph: { nodes, edges } }));
  return dir;
}

const gate = (command, rest = {}) => ({ gate: { command, ...rest } });
const isRunning = (text) => listProcesses().some((entry) => entry.command().includes(text));

test('each gate is judged, and one that cannot run makes it exit 1', async () => {
  const dir = projectWith(
    {
      red: gate('echo ran >> count; false', { files_exist: 'none.txt' }),
      same: gate('echo ran >> count; false'),
      green: gate('[[ $PWD = */api && $CI = true ]]', { dir: 'api' }),
      typo: { description: 'Run the tests with npmm.', ...gate('npmm test') },
      runner: { description: 'Add npmm tests, and implement it so that npmm test passes.', ...gate('npmm test') },
      tool: { description: 'Build the npmm command.', ...gate('npmm test') },
      mode: gate('./target.yaml 2>&1 | tee /dev/null'),
      script: { description: 'Put the checks in bin/check.sh, and start the web package.', gate: { checklist: 'x' } },
      later: gate('./bin/check.sh'),
      folder: gate('ls', { dir: 'web' }),
      nowhere: gate('ls', { dir: 'wbe' }),
      cd: gate('cd aip && ls'),
      syntax: gate('echo "a'),
      slow: gate('sleep 60', { timeout: '0.2s' }),
      files: { gate: { files_exist: 'target.yaml' } },
      skipped: { skip: true, ...gate('touch skipped') },
      cluster: gate('touch submitted', { on: 'slurm' }),
    },
    ['later', 'folder', 'nowhere'].map((to) => ({ from: 'script', to })),
  );
  const { exitCode, stdout, stderr } = await lmas(dir, ['graph', 'try', '--json'], { env: { CI: undefined } });
  expect(exitCode, stderr).toBe(1);
  expect(JSON.parse(stdout).gates.map(({ node, verdict, reason }) => `${node} ${verdict}: ${reason}`)).toEqual([
    'red fails: exit 1',
    'same fails: exit 1',
    'green passes: exit 0',
    'typo cannot-run: there is no program "npmm", and no task up to here creates it',
    'runner cannot-run: there is no program "npmm", and no task up to here creates it',
    'tool fails: the program "npmm" is still to be created',
    'mode cannot-run: "./target.yaml" is not executable',
    'script not-run: a checklist needs a reviewer',
    'later fails: the program "./bin/check.sh" is still to be created',
    'folder fails: the folder "web" is still to be created',
    'nowhere cannot-run: there is no folder "wbe", and no task up to here creates it',
    'cd cannot-run: there is no folder "aip", and no task up to here creates it',
    expect.stringMatching(/^syntax cannot-run: it is not valid shell/),
    expect.stringMatching(/^slow cannot-run: it did not end within its timeout/),
    'files passes: all its files exist',
    'skipped not-run: the node is skipped',
    'cluster not-run: it was not submitted to Slurm; --yes submits it',
  ]);
  expect(readFileSync(join(dir, 'count'), 'utf8')).toBe('ran\n');
  expect(readdirSync(dir).sort()).toEqual(['.lmas', 'api', 'count', 'target.yaml']);
  expect(readdirSync(join(dir, '.lmas/runs')).filter((name) => name.startsWith('lmas'))).toEqual([]);
});

test('gates that only pass or fail exit 0, are shown with their output, and leave nothing running', async () => {
  const red = gate('sleep 7171.5 &\necho 2 tests failed; exit 3');
  const { exitCode, stdout } = await lmas(projectWith({ a: red, b: red, c: gate('true') }), ['graph', 'try']);
  expect(stdout).toBe(`Fails as expected:
  a, b: exit 3
    $ sleep 7171.5 &
    > echo 2 tests failed; exit 3
    | 2 tests failed

Already passes, and so proves nothing:
  c: it can never fail
    $ true

Give each gate that passes a check that fails until its task is done. Next: lmas loop run target.yaml`);
  expect(exitCode).toBe(0);
  expect(isRunning('sleep 7171.5')).toBe(false);
});

test('Ctrl-C stops the gate, and tries no other', async () => {
  const dir = projectWith({ a: gate('touch started; sleep 7272.5'), b: gate('touch second') });
  const trying = lmas(dir, ['graph', 'try']);
  await until('the gate', () => existsSync(join(dir, 'started')));
  trying.kill('SIGINT');
  expect(await trying).toMatchObject({ exitCode: 130, stderr: expect.stringContaining('Stopped by SIGINT') });
  expect(isRunning('sleep 7272.5')).toBe(false);
  expect(existsSync(join(dir, 'second'))).toBe(false);
});
