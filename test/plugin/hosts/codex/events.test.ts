import { expect, test } from 'vitest';
import { EventReader } from '../../../../plugin/hosts/codex/events.ts';
import { Activity } from '../../../../plugin/hosts/shared/headless/activity.ts';

const turn = (method: string, threadId: string, more = {}) => ({
  method,
  params: { threadId, turn: { id: `turn of ${threadId}`, status: 'completed', items: [], ...more } },
});
const used = (threadId: string, turnId: string, total: number, last: number) => ({
  method: 'thread/tokenUsage/updated',
  params: { threadId, turnId, tokenUsage: { total: { totalTokens: total }, last: { totalTokens: last } } },
});

function after(...events: object[]) {
  const activity = new Activity(new Set());
  const reader = Object.assign(new EventReader(activity), { thread: 'ours' });
  for (const event of [turn('turn/started', 'ours'), ...events]) reader.read(event);
  return { ...activity.state({ agent: 'codex', id: 'ours', folder: '/' }), tokens: activity.usage.tokens };
}

test("a subagent's tokens count, and its end is not the turn's", () => {
  const subagent = [turn('turn/started', 'sub'), used('sub', 'turn of sub', 30, 30), turn('turn/completed', 'sub')];
  expect(after(used('ours', 'turn of ours', 100, 100), ...subagent)).toMatchObject({ is: 'working', tokens: 130 });
});

test('a total that is repeated, or restored from an earlier turn, adds nothing', () => {
  const step = used('ours', 'turn of ours', 600, 100);
  expect(after(used('ours', 'earlier', 500, 200), step, step).tokens).toBe(100);
});

test('failures of two commands that take turns are counted', () => {
  const calls = [...'ababab'].flatMap((command, id) =>
    ['item/started', 'item/completed'].map((method) => ({
      method,
      params: {
        threadId: 'ours',
        turnId: '',
        item: { type: 'commandExecution', id: `${id}`, command, status: 'failed' },
      },
    })),
  );
  expect(after(...calls)).toMatchObject({ repeatedFailures: 3 });
});

test.each([
  [{ httpConnectionFailed: { httpStatusCode: 401 } }, 'error'],
  [{ httpConnectionFailed: { httpStatusCode: 503 } }, 'outage'],
  [{ httpConnectionFailed: { httpStatusCode: null } }, 'outage'],
  ['serverOverloaded', 'outage'],
  ['contextWindowExceeded', 'overflow'],
  ['modelNotFound', 'error'],
  [null, 'error'],
])('the failure %j is an %s', (codexErrorInfo, cause) => {
  const failed = turn('turn/completed', 'ours', { status: 'failed', error: { message: 'No.', codexErrorInfo } });
  expect(after(failed)).toMatchObject({ is: 'failed', cause, message: expect.stringMatching(/^No\./) });
});
