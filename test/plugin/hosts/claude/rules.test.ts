import { expect, test } from 'vitest';
import { judgeScript, unreadable } from '../../../../plugin/hosts/claude/rules.ts';
import { deniedAmong } from '../../../../plugin/hosts/shared/headless/denied.ts';

const some = { allow: ['Read', 'Bash(npm test:*)', 'Bash(make)'], ask: [], deny: [] };
const any = { allow: ['Bash'], ask: ['Bash(git push *)'], deny: ['Bash(rm *)', 'Bash(* --force)'] };

test.each([
  [some, 'npm test', 'allow'],
  [some, 'npm test -- slow && make', 'allow'],
  [some, 'npm testing', 'ask'],
  [some, 'make install', 'ask'],
  [some, 'npm test; touch z', 'ask'],
  [some, 'npm test > ~/.bashrc', 'ask'],
  [some, 'npm test $(touch z)', 'ask'],
  [some, 'make && NODE_OPTIONS=--require=./x.js npm test', 'ask'],
  [some, '', 'ask'],
  [any, 'python train.py > log', 'allow'],
  [any, 'docker run --rm image', 'allow'],
  [any, 'echo a && "rm" -r data', 'deny'],
  [any, 'echo $(A=1 rm x)', 'deny'],
  [any, 'deploy --force', 'deny'],
  [any, 'timeout 60 rm x', 'ask'],
  [any, 'git push', 'ask'],
])('$1 gets $2', (rules, script, verdict) => {
  expect(judgeScript(rules, script)).toBe(verdict);
});

test.each([
  ['Read(./private/**)', 'private/a/.b', 'src/private.txt'],
  ['Read(private)', 'src/private/a', 'src/a'],
  ['Read(*.csv)', 'data/a.csv', 'a.csv.js'],
  ['Read(/data/)', 'data/a', 'src/data/a'],
  ['Read(app/(admin)/**)', 'app/(admin)/a', 'app/admin/a'],
  ['Read(//private/project/data/*)', 'data/a', 'a'],
])('%s keeps %s from a reviewer, in a worktree too, and not %s', (rule, denied, open) => {
  const globs = unreadable({ allow: [], ask: [rule], deny: ['Edit(**)'] });
  for (const folder of ['/private/project', '/private/project/pkg', '/worktree'])
    expect(deniedAmong([denied, open], globs, '/private/project', folder)).toEqual([denied]);
});
