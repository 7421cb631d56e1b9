import { expect, test } from 'vitest';
import { missingProgram } from '../../../runtime/graphs/gate-script.ts';
import { checkCommand } from '../../../runtime/runs/check-command.ts';
import { exec } from '../../../runtime/system/process/exec.ts';
import { realWorld } from '../../../runtime/system/world.ts';
import { tempFolder } from '../../support/cli.ts';

function check(script: string) {
  const [shell, ...args] = checkCommand(realWorld, script, process.env).command;
  return exec(shell, args, { cwd: tempFolder('check-') });
}

test.each([
  ['a line before the last', '(exit 3)\ntrue', 3],
  ['a command before a semicolon', '(exit 3); true', 3],
  ['a command whose output is kept with tee', '(exit 3) 2>&1 | tee log', 3],
  ['a command whose output is shortened', 'cd . && (exit 3) | /usr/bin/tail -20', 3],
  ['a pipe in a loop', 'for n in 1 2; do (exit 3) | sed s/a/b/; done', 3],
  ['the first of two commands joined by &&', '(exit 3) && true\n# Then the rest.\ntrue', 3],
  ['a negated line', 'echo "TODO: é😀" >notes\n! grep -q TODO notes\ntrue', 1],
  ['a list with a here-document', 'grep -q yes <<EOF && true\nno\nEOF\ntrue', 1],
  ['a line inside a subshell', '( (exit 3); true ); true', 3],
  ['a function that hands a status on', 'fail() { exit $?; }; { (exit 3) || fail; } 2>&1 | tee log', 3],
  ['a script that does not parse', 'true && true\nif true; then', 2],
])('a check fails on %s', async (_, script, exitCode) => {
  expect(await check(script)).toMatchObject({ exitCode });
});

test.each([
  ['lines that all pass', 'true && true\n! false\nfalse || true\necho done | tee log'],
  ['grep -q, which stops reading early', 'yes | grep -q y\necho done'],
  ['the message of a command that is meant to fail', 'ls missing 2>&1 | grep -q missing && echo done'],
  ['a count of no matches', 'count=$(echo a | grep b | wc -l)\ntest "$count" -eq 0 && echo done'],
  ['what only bash has', 'echo word=done >env && source ./env\n[[ $word == d* ]] && echo $word'],
  ['a line that would have exited', 'false && exit 1\nfalse && { echo no; exit 1; }\necho done'],
  ['tests that are conditions', 'if [[ -f none ]] || (( 0 )); then false; fi; until ! (false); do :; done; echo done'],
  ['a subshell as a function, with a here-document', 'f() (cat)\n(f) <<EOF\ndone\nEOF'],
  ['a list that runs in the background', 'false && true &\necho done'],
])('a check passes with %s', async (_, script) => {
  expect(await check(script)).toMatchObject({ exitCode: 0, stdout: 'done' });
});

test.each([
  ['! nope TODO 2>/dev/null', 'nope'],
  ['! ./bin/nope &>/dev/null', './bin/nope'],
  ['test -z "$(nope -l . 2>/dev/null)"', 'nope'],
  ['test -z "`nope -l . 2>/dev/null || true`"', 'nope'],
  ['! nope 2>&1 | grep -q error', 'nope'],
  ['! { A=1 nope; } >/dev/null 2>&1', 'nope'],
  ['if nope -q TODO 2>/dev/null; then exit 1; fi', 'nope'],
  ['if [ -z "$(nope -l . 2>/dev/null)" ]; then echo ok; else exit 1; fi', 'nope'],
  ['if ! nope TODO 2>/dev/null; then echo ok; else echo no && exit 1; fi', 'nope'],
  ['nope TODO 2>/dev/null && exit 1 || true', 'nope'],
  ['die() { exit 1; }; ! nope TODO 2>/dev/null || die', 'nope'],
  ['nope 2>/dev/null', 'nope'],
  ['nope -ti:3000 2>/dev/null | xargs kill 2>/dev/null || true', undefined],
  ['kill $(nope -ti:3000 2>/dev/null) 2>/dev/null || :', undefined],
  ['nope info >/dev/null 2>&1 && nope down || true', undefined],
  ['jobs=$(nope 2>/dev/null) || jobs=4', undefined],
  ['if nope -v >/dev/null 2>&1; then nope check || exit 1; fi', undefined],
  ['if false; then exit 1; elif nope -v 2>/dev/null; then nope; fi', undefined],
  ['if nope -v 2>/dev/null; then nope; elif true; then :; else exit 1; fi', undefined],
  ['if [ -n "$(nope -L 2>/dev/null)" ]; then on=gpu; else on=cpu; fi', undefined],
  ['nope 2>/dev/null || true', undefined],
  ['test "$(nope 2>/dev/null || echo 4)" = 4', undefined],
  ['if nope --version >/dev/null 2>&1; then nope; fi', undefined],
  ['if ! nope info 2>/dev/null; then exit 0; fi; false', undefined],
  ['if command -v nope >/dev/null 2>&1; then ! nope 2>/dev/null; fi', undefined],
  ['nope() { false; }; ! nope 2>/dev/null', undefined],
  ['echo false >nope; chmod +x nope; ! PATH=. nope 2>/dev/null', undefined],
])('of `%s`, which hides its errors, the missing program is %s', async (script, program) => {
  const { exitCode, stderr } = await check(script);
  expect([missingProgram(script, exitCode, stderr), program ?? exitCode]).toEqual([program, program ?? 0]);
});

test('nothing comes between `time` and its command, since in sh it is a program', () => {
  expect(checkCommand(realWorld, 'time ./test.sh 2>&1', { PATH: '' }).command.at(-1)).toBe('time ./test.sh 2>&1');
});

test('without bash, sh runs it', () => {
  expect(checkCommand(realWorld, 'make test', { PATH: '' }).command).toEqual(['/bin/sh', '-ec', 'make test']);
});

test.each([
  '[[ -f none ]]; true',
  '(( 0 )); true',
  '(cd . && false)\ntrue',
  'false && true\ntrue',
  'for n in 1; do true && [[ $n = 2 ]]; true; done',
])('`%s` fails in a shell whose -e sees only simple commands, as in bash 3.2', async (script) => {
  const checked = checkCommand(realWorld, script, process.env).command.at(-1);
  const oldErrexit = 'eval() { builtin eval "$@" || exit; }';
  expect(await exec('bash', ['-c', `${oldErrexit}\n${checked}`])).toMatchObject({ exitCode: 1 });
});

test('CI is true unless it is set', () => {
  expect([{}, { CI: '0' }].map((env) => checkCommand(realWorld, 'true', env).env.CI)).toEqual(['true', '0']);
});
