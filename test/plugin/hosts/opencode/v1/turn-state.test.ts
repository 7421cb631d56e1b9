import { expect, test } from 'vitest';
import { idleTurn, turnIn } from '../../../../../plugin/hosts/opencode/v1/turn-state.ts';

const ID = 'msg_lmas_ses_1_0001';
const prompt = { info: { id: ID, role: 'user', time: { created: 0 } }, parts: [{ type: 'text', text: 'Do it.' }] };
const step = (info: object) => ({
  info: { id: 'reply', role: 'assistant', time: { created: 0, completed: 1000 }, ...info },
  parts: [{ type: 'text', text: 'Said.' }],
});
const stateOf = (messages, facts = {}) => idleTurn(turnIn(messages, ID), facts).state;

test('a failed turn says whether the host had stored its prompt', () => {
  const failure = { name: 'UnknownError', data: {} };
  expect(stateOf([], { failure })).toMatchObject({ is: 'failed', isUnsent: true });
  expect(stateOf([prompt], { failure })).toMatchObject({ is: 'failed', isUnsent: false });
});

test.each([
  ['before it stored the text of the prompt', [{ ...prompt, parts: [] }], 'unsent'],
  ['before the first step', [prompt], 'cut'],
  ['during a step', [prompt, step({ time: { created: 0 } })], 'cut'],
  ['between two steps', [prompt, step({ finish: 'tool-calls' })], 'cut'],
  ['after a compaction', [prompt, step({ finish: 'stop', summary: true })], 'cut'],
  ['after the last step', [prompt, step({ finish: 'tool-calls' }), step({ finish: 'stop' })], 'answered'],
])('a host that died %s', (_, messages, is) => {
  expect(stateOf(messages, { hostDied: true })).toEqual({ is });
});

test('a turn that a living host ended on a tool call is over', () => {
  expect(stateOf([prompt, step({ finish: 'tool-calls' })])).toEqual({ is: 'answered' });
});

test('a turn that was aborted while it waited to try the provider again has no answer', () => {
  expect(stateOf([prompt, { ...step({}), parts: [] }])).toEqual({ is: 'aborted' });
});

test("a later turn's steps are not this one's", () => {
  const later = { ...prompt, info: { ...prompt.info, id: 'msg_lmas_ses_1_0002' } };
  expect(turnIn([prompt, step({}), later, step({})], ID)).toHaveLength(2);
});

test('an outage says when the provider expects it to end', () => {
  const error = { name: 'APIError', data: { statusCode: 429, responseHeaders: { 'retry-after': '600' } } };
  expect(stateOf([prompt, step({ error })])).toMatchObject({ cause: 'outage', retryAt: 601_000 });
});
