import { expect, test } from 'vitest';
import { idleTurnState } from '../../../../../plugin/hosts/opencode/v1/turn-state.ts';

const prompt = { info: { id: 'msg', role: 'user', time: {} }, parts: [{ type: 'text', text: 'Do it.' }] };
const step = (info: object) => ({
  info: { id: 'reply', role: 'assistant', time: { completed: 1 }, ...info },
  parts: [{ type: 'text', text: 'Said.' }],
});

test('a failed turn says whether the host had stored its prompt', () => {
  const failure = { name: 'UnknownError', data: {} };
  expect(idleTurnState([], { id: 'msg' }, failure)).toMatchObject({ is: 'failed', isUnsent: true });
  expect(idleTurnState([prompt], { id: 'msg' }, failure)).toMatchObject({ is: 'failed', isUnsent: false });
});

test.each([
  ['before it stored the text of the prompt', [{ ...prompt, parts: [] }], 'unsent'],
  ['before the first step', [prompt], 'cut'],
  ['during a step', [prompt, step({ time: {} })], 'cut'],
  ['between two steps', [prompt, step({ finish: 'tool-calls' })], 'cut'],
  ['after a compaction', [prompt, step({ finish: 'stop', summary: true })], 'cut'],
  ['after the last step', [prompt, step({ finish: 'tool-calls' }), step({ finish: 'stop' })], 'answered'],
])('a host that died %s', (_, transcript, is) => {
  expect(idleTurnState(transcript, { id: 'msg', isOrphan: true })).toMatchObject({ is });
});

test('a turn that a living host ended on a tool call is over', () => {
  const transcript = [prompt, step({ finish: 'tool-calls' })];
  expect(idleTurnState(transcript, { id: 'msg' })).toEqual({ is: 'answered', texts: ['Said.'] });
});
