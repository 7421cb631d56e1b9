import { expect, test } from 'vitest';
import {
  effectOf,
  isReader,
  projectLimits,
  readerRules,
  writerRules,
} from '../../../../../plugin/hosts/opencode/shared/rights.ts';

const rules = (...lines) =>
  lines.map((line) => line.split(' ')).map(([effect, tool, pattern = '*']) => ({ tool, pattern, effect }));

test.each([
  ['read', 'src/a.ts', 'allow'],
  ['read', '.env.example', 'allow'],
  ['read', 'notes/private.md', 'deny'],
  ['read', 'asked.txt', 'deny'],
  ['read', 'deploy/key.pem', 'deny'],
  ['read', '.git/config', 'deny'],
  ['read', 'packages/a/.lmas/runs', 'deny'],
  ['lmas_search', 'TODO', 'allow'],
  ['lmas_search', 'password =\n', 'deny'],
  ['grep', 'TODO', 'deny'],
  ['glob', '*.ts', 'deny'],
  ['edit', 'src/a.ts', 'deny'],
  ['external_directory', '/prompts/*', 'allow'],
  ['external_directory', '/etc/*', 'deny'],
])(
  "a reader has the user's own rules for reading, is never asked, and sees no secret: %s %j is %s",
  (tool, subject, effect) => {
    const users = rules(
      'allow *',
      'deny read *private*',
      'ask read asked.txt',
      'allow read *.pem',
      'ask grep password*',
      'deny gl*',
    );
    expect(effectOf(readerRules(users, ['/prompts']), tool, subject)).toBe(effect);
  },
);

test('a reader gains no right that the user has not given', () => {
  const reader = readerRules(rules('allow *', 'deny read'), []);
  expect(effectOf(reader, 'read', '.env.example')).toBe('deny');
  expect([reader, readerRules([], []), rules('allow *')].map(isReader)).toEqual([true, true, false]);
});

test("an executor keeps the rules of its parent's session, and gains only denials", () => {
  expect(writerRules(rules('deny edit'), undefined)).toEqual(
    rules('deny edit', 'deny question', 'deny plan_enter', 'deny plan_exit'),
  );
});

test("a worktree gets the project's limits with their exceptions, and not the allows before them", () => {
  expect(projectLimits(rules('allow *', 'deny bash', 'allow bash ls'))).toEqual(rules('deny bash', 'allow bash ls'));
  expect(projectLimits(rules('allow *'))).toEqual([]);
});
