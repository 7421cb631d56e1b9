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
  ['a block quoted', '<R>{"say": "<R>{}</R>"}</R>', '<R>{}</R>'],
  ['its tag named before it', 'The <R> block follows.\n<R>{"say": "a"}</R>', 'a'],
  ['an earlier block that was abandoned', '<R>{"say": \n<R>{"say": "a"}</R>', 'a'],
  ['a trailing comma', '<R>{"say": "a",}</R>', 'a'],
  ['a raw newline', '<R>{"say": "a\nb"}</R>', 'a\nb'],
  ['single quotes and a comment', "<R>{say: 'a' // one\n}</R>", 'a'],
  ['unescaped quotes', '<R>{"say": "a "b" c"}</R>', 'a "b" c'],
  ['brackets and dots in a string', '<R>{"say": "f([...a, {"}</R>', 'f([...a, {'],
])('a block is read despite %s', (_, answer, say) => {
  expect(parse(answer)).toEqual({ ok: true, value: { say } });
});

test.each([
  ['{"say": "a"}', 'has no <R> block', true],
  ['<R>{"say": "old"}</R> <R>{"say": "cut', 'is not closed', false],
  ['<R>{"say": "cut</R>', 'incomplete', false],
  ['<R>{"say": "a", "more": [{}</R>', 'incomplete', false],
  ['<R>{"say": "a", "more": [...]}</R>', 'incomplete', false],
  ['<R>{"say": "old"}</R> <R>yes</R>', 'is not JSON', false],
  ['<R>{"say": "old"}</R> <R>{"say": 1}</R>', 'say: Invalid input: expected string', false],
])('%s is invalid: %s', (answer, problem, isMissing) => {
  expect(parse(answer)).toEqual({ ok: false, isMissing, problem: expect.stringContaining(problem) });
});
