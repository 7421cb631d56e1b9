import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadProgram } from '../../../plugin/cli/program.ts';
import { driverIn, folderWith, reaches } from '../../runtime/loops/stand-in.ts';
import { BIN, lmas, tempFolder } from '../../support/cli.ts';
import { graphOf } from '../../support/loops.ts';

const complete = async (dir, ...words) =>
  (await lmas(dir, ['complete', '--', ...words])).stdout.split('\n').filter(Boolean);

test('the help groups the commands, and each of them has an example', async () => {
  expect((await lmas(tempFolder(), ['--help'])).stdout).toMatch(
    /Loops and reviews:\n +loop[\s\S]*Long commands:\n +start[\s\S]*Setting up:/,
  );
  const under = (parent) =>
    parent
      .createHelp()
      .visibleCommands(parent)
      .filter((command) => command.name() !== 'help')
      .flatMap((command) => [command, ...under(command)]);
  const commands = under(await loadProgram(''));
  expect(commands.length).toBeGreaterThan(40);
  for (const command of commands) {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    expect.soft(help).toMatch(/Examples?:\n +.*lmas /);
  }
});

test('completion offers commands, options, node ids and run ids, and bash gets each as one word', async () => {
  const dir = folderWith(graphOf({ 'write docs': { gate: { command: 'true' } }, 'db:ship': {} }));
  await reaches(await driverIn(dir).start(), { status: 'completed' });
  expect(await complete(dir, 'loop', 're')).toEqual(['recheck', 'resume', 'retry']);
  expect(await complete(dir, 'loop', 'run', '--agent', 'c')).toEqual(['claude', 'codex']);
  expect(await complete(dir, 'loop', 'answer', '--node', 'd')).toEqual(['db:ship']);
  expect(await complete(dir, 'install', '--agent', 'c')).toEqual(['claude', 'codex']);
  expect(await complete(dir, 'cancel', '')).toEqual([expect.stringMatching(/^lmas_/)]);
  expect(await complete(dir, 'report', '')).toEqual([expect.stringMatching(/^loop_/)]);
  expect(await complete(dir, '--')).toEqual(['--all', '--watch', '--json', '--version', '--help']);

  const bin = tempFolder();
  symlinkSync(BIN, `${bin}/lmas`);
  const env = { ...process.env, PATH: `${bin}:${process.env.PATH}` };
  // `last` is what bash takes for the last word, and replaces.
  const inBash = (line, last) => {
    const script = `source <(lmas completion bash); COMP_LINE=$1 COMP_POINT=${line.length}; _lmas lmas "$2"; echo "\${COMPREPLY[*]}"`;
    return execFileSync('bash', ['-c', script, 'bash', line, last], { cwd: dir, env, encoding: 'utf8' }).trim();
  };
  expect(inBash('lmas loop retry ', '')).toBe('write\\ docs db:ship');
  expect(inBash('lmas loop retry write\\ d', 'write\\ d')).toBe('write\\ docs');
  expect(inBash('lmas loop retry db:', '')).toBe('ship');
  expect(inBash('lmas loop run --agent=cl', 'cl')).toBe('claude');
});
