import { expect, test } from 'vitest';
import * as z from 'zod';
import { parseResultBlock } from '../../machines/result-block.ts';

const parse = (answer) => parseResultBlock(answer, 'R', z.object({ say: z.string() }));

test.each([
  ['prose around it', 'Done.\n<R>{"say": "a"}</R>\nSee the <R> block.', 'a'],
  ['a fence inside', '<R>\n```json\r\n{"say": "a"}\r\n```\n</R>', 'a'],
  ['a fence around', '```\n<R>{"say": "a"}</R>\n```', 'a'],
  ['an earlier block', '<R>{"say": "old"}</R> <R>{"say": "a", "extra": 1}</R>', 'a'],
  ['its own tags quoted', '<R>{"say": "<R>x</R>"}</R>', '<R>x</R>'],
])('a block is read despite %s', (_, answer, say) => {
  expect(parse(answer)).toEqual({ ok: true, value: { say } });
});

test.each([
  ['{"say": "a"}', 'has no <R> block', true],
  ['<R>{"say": "old"}</R> <R>{"say": "cut', 'is not closed', false],
  ['<R>{"say": "old"}</R> <R>yes</R>', 'is not JSON', false],
  ['<R>{"say": "old"}</R> <R>{"say": 1}</R>', 'say: Invalid input: expected string', false],
])('%s is invalid: %s', (answer, problem, isMissing) => {
  expect(parse(answer)).toEqual({ ok: false, isMissing, problem: expect.stringContaining(problem) });
});
