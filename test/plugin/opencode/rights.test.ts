import { expect, test } from 'vitest';
import { childRules } from '../../../plugin/opencode/rights.ts';

const rules = (...lines) =>
  lines.map((line) => line.split(' ')).map(([effect, tool, pattern = '*']) => ({ tool, pattern, effect }));

test("a reader gets the parent's own rules for reading, in their order, and is never asked", () => {
  const reader = childRules('read', rules('allow *', 'ask read *.env', 'allow edit'), rules('deny g*'));
  expect(reader).toEqual(
    rules(
      'deny *',
      'allow read',
      'deny read *.env',
      'allow grep',
      'deny grep',
      'allow glob',
      'deny glob',
      'allow list',
    ),
  );
});

test("an executor keeps the rules of its parent's session, and gains only denials", () => {
  expect(childRules('parent', rules('allow *'), rules('deny edit'))).toEqual(
    rules('deny edit', 'deny question', 'deny plan_enter', 'deny plan_exit'),
  );
});
