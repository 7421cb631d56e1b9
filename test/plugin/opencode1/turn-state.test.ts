import { expect, test } from 'vitest';
import { idleTurnState } from '../../../plugin/opencode1/turn-state.ts';

test('a failed turn says whether the host had stored its prompt', () => {
  const failure = { name: 'UnknownError', data: {} };
  const prompt = { info: { id: 'msg', role: 'user', time: {} }, parts: [] };
  expect(idleTurnState([], 'msg', failure)).toMatchObject({ is: 'failed', isUnsent: true });
  expect(idleTurnState([prompt], 'msg', failure)).toMatchObject({ is: 'failed', isUnsent: false });
});
