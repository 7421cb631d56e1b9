import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cannotFail, missingProgram, missingScript, missingTarget } from '../../../runtime/graphs/gate-script.ts';
import { checkCommand } from '../../../runtime/runs/check-command.ts';
import { realWorld } from '../../../runtime/system/world.ts';
import { quoteLines } from '../../../runtime/text.ts';
import { tempFolder } from '../../support/cli.ts';

test.each([
  ['npmm test', 'npmm'],
  ['echo start\ncd . && A=1 "npmm" test', 'npmm'],
  ['./scripts/none.sh', './scripts/none.sh'],
  ['bash none.sh', 'none.sh'],
  ['env A=1 npmm test', 'npmm'],
  ['npmm test | grep -q passed', 'npmm'],
  ['! npmm test', 'npmm'],
  ['test -z "$(npmm -l .)" || exit 1', 'npmm'],
  ['[[ -z `npmm || true` ]]', 'npmm'],
  ['if npmm TODO; then exit 1; fi', 'npmm'],
  ['npmm TODO && exit 1 || true', 'npmm'],
  ['! npmm TODO || exit 1', 'npmm'],
  ['test -n "$(npmm || uname)"', undefined],
  ['npmm > log || ls', undefined],
  ['if npmm -v; then npmm test; else uname; fi', undefined],
  ['if npmm TODO; then exit 1; else exit 0; fi', 'npmm'],
  ['npmm TODO && exit 1\nuname', 'npmm'],
  ['cd . && sh -c "PATH=/none; sh; true"', undefined],
  ['env cat none.txt | sort -c', undefined],
  ['./calls-npmm.sh', undefined],
  ['./calls-npmm.sh npmm', undefined],
  ['npmm || true; false', undefined],
  ['cat none.txt', undefined],
  ['cat none.txt | grep -q x', undefined],
  ['exit 127', undefined],
])('the program that a real shell misses in %j is %s', (script, program) => {
  const cwd = tempFolder();
  writeFileSync(join(cwd, 'calls-npmm.sh'), '#!/bin/sh\nnpmm\n', { mode: 0o755 });
  const { command, env } = checkCommand(realWorld, script, process.env);
  const { status, stderr } = spawnSync(command[0], command.slice(1), { cwd, env, encoding: 'utf8' });
  expect(missingProgram(script, status, stderr)).toBe(program);
  expect(missingProgram(script, status, quoteLines(stderr))).toBe(program);
});

test.each(['sh: 1: npmm: not found', 'bash: npmm: command not found', 'bash: Zeile 1: npmm: Kommando nicht gefunden.'])(
  'another shell says %j',
  (output) => {
    expect(missingProgram('npmm test', 127, output)).toBe('npmm');
  },
);

test.each([
  ['npm run tset', 'npm error Missing script: "tset"', 'tset'],
  ['make chek', "make: *** No rule to make target 'chek'.  Stop.", 'chek'],
  ['python3 -m pytset', '/usr/bin/python3: No module named pytset', 'pytset'],
  ['make all', "make: *** No rule to make target 'a.c', needed by 'all'.  Stop.", undefined],
  ['npm test', 'npm error Missing script: "lint"', undefined],
])('the target that %j misses', (command, output, target) => {
  expect(missingTarget(command, output)).toBe(target);
});

test.each([
  'true',
  ':',
  '/bin/true # later',
  'exit 0',
  'exit 0\nnpm test',
  'echo done > /dev/null',
  'cd api && echo ok',
  'npm test || true',
  'npm test || exit 0',
  'npm test && echo passed || echo failed',
  '(npm test || :)',
  'npm test | true',
  'npm test &',
  'set +e\nnpm test\necho $?',
  'if npm test; then echo yes; else echo no; fi',
  'bash -c "npm test || true"',
  '! false',
  '[ 1 -eq 1 ]',
  'ls -la',
])('%j cannot fail', (command) => {
  expect(cannotFail(command)).toBe(true);
});

test.each([
  'npm test',
  'npm test; true',
  'npm test\nexit 0',
  'rm -r out || true\nnpm test',
  'npm test || exit 1',
  'npm test || { echo failed; exit 1; }',
  'grep -q TODO a && exit 1 || true',
  'npm test || true && npm run lint',
  'echo x | node cli.js | grep -q y',
  '! node --test',
  'if [ -f a ]; then npm test; fi',
  'set +e\nnpm test',
  'out=$(npm test)',
  'test -s out.csv',
  '[ "$(cat a)" = 1 ]',
  'ls dist/a.js',
])('%j can fail', (command) => {
  expect(cannotFail(command)).toBe(false);
});

test.each([
  ['sh chek.sh', 'sh: 0: cannot open chek.sh: No such file', 'chek.sh'],
  ['python3 ./x.py', "python3: can't open file '/project/./x.py': [Errno 2] No such file or directory", './x.py'],
  ['node tools/a.js', "Error: Cannot find module '/project/tools/a.js'", 'tools/a.js'],
  ['head out.csv', "head: cannot open 'out.csv' for reading: No such file or directory", undefined],
  ['node a.js', "Error: Cannot find module './lib.js'", undefined],
])('the script that %j lacks', (command, output, script) => {
  expect(missingScript(command, output)).toBe(script);
});
