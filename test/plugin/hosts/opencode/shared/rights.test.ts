import { expect, test } from 'vitest';
import { childRules, maySearch, SECRET_PATHS } from '../../../../../plugin/hosts/opencode/shared/rights.ts';

const rules = (...lines) =>
  lines.map((line) => line.split(' ')).map(([effect, tool, pattern = '*']) => ({ tool, pattern, effect }));

test("a reader gets the parent's own rules for reading, in their order, and is never asked", () => {
  const reader = childRules('read', rules('allow *', 'ask read *.env', 'allow edit'), rules('deny g*'));
  expect(reader).toEqual([
    ...rules('deny *', 'allow read', ...SECRET_PATHS.map((path) => `deny read ${path}`), 'allow read *.env.example'),
    ...rules('deny read *.env', 'allow lmas_search', 'deny lmas_search', 'allow glob', 'deny glob', 'allow list'),
  ]);
});

test('a reader may search for what its parent may grep for, and no other session for anything', () => {
  const reader = childRules('read', rules('allow *', 'ask grep password*'), []);
  expect(['TODO', 'password =\n'].map((pattern) => maySearch(reader, pattern))).toEqual([true, false]);
  expect(maySearch(rules('allow *'), 'TODO')).toBe(false);
});

test("an executor keeps the rules of its parent's session, and gains only denials", () => {
  expect(childRules('write', rules('allow *'), rules('deny edit'))).toEqual(
    rules('deny edit', 'deny question', 'deny plan_enter', 'deny plan_exit'),
  );
});
