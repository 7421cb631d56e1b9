import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { driverIn, folderWith, reaches } from '../../runtime/loops/stand-in.ts';
import { BIN, lmas, tempFolder } from '../../support/cli.ts';
import { graphOf } from '../../support/loops.ts';

const complete = async (dir, ...words) =>
  (await lmas(dir, ['complete', '--', ...words])).stdout.split('\n').filter(Boolean);

test('the help groups the commands, and each of them has an example', async () => {
  const dir = tempFolder();
  expect((await lmas(dir, ['--help'])).stdout).toMatch(
    /Loops and reviews:\n +loop[\s\S]*Long commands:\n +start[\s\S]*Setting up:/,
  );
  const lacking = [];
  async function visit(path) {
    const { stdout } = await lmas(dir, [...path, '--help']);
    const children = [
      ...(/\nCommands:\n([\s\S]*?)(\n\n|$)/.exec(stdout)?.[1] ?? '').matchAll(/^ {2}(?!help)([\w-]+)/gm),
    ];
    if (children.length === 0 && !/Examples?:\n +.*lmas /.test(stdout)) lacking.push(path.join(' '));
    for (const [, name] of children) await visit([...path, name]);
  }
  for (const name of await complete(dir, '')) if (name !== 'help') await visit([name]);
  expect(lacking).toEqual([]);
});

test('completion offers commands, options, node ids and run ids, and bash gets each as one word', async () => {
  const dir = folderWith(graphOf({ 'write docs': { gate: { command: 'true' } }, ship: {} }));
  await reaches(await driverIn(dir).start(), { status: 'completed' });
  expect(await complete(dir, 'loop', 're')).toEqual(['recheck', 'resume', 'retry']);
  expect(await complete(dir, 'loop', 'run', '--agent', 'c')).toEqual(['claude', 'codex']);
  expect(await complete(dir, 'loop', 'answer', '--node', 's')).toEqual(['ship']);
  expect(await complete(dir, 'cancel', '')).toEqual([expect.stringMatching(/^lmas_/)]);

  const bin = tempFolder();
  symlinkSync(BIN, `${bin}/lmas`);
  const script =
    'source <(lmas completion bash); COMP_WORDS=(lmas loop retry w); COMP_CWORD=3; _lmas lmas w; declare -p COMPREPLY';
  const env = { ...process.env, PATH: `${bin}:${process.env.PATH}` };
  expect(execFileSync('bash', ['-c', script], { cwd: dir, env, encoding: 'utf8' })).toContain('([0]="write\\\\ docs")');
});
