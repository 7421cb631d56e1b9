import { expect, test } from 'vitest';
import { EventReader } from '../../../../plugin/hosts/claude/events.ts';
import { Activity } from '../../../../plugin/hosts/shared/headless/activity.ts';

const reply = (text: string, more = {}) => ({
  type: 'assistant',
  message: { model: 'opus', content: [{ type: 'text', text }] },
  ...more,
});
const result = (more = {}) => ({
  type: 'result',
  user_message_uuid: 'ours',
  subtype: 'success',
  is_error: false,
  result: '',
  ...more,
});
const retry = (attempt: number, error: string) => ({
  type: 'system',
  subtype: 'api_retry',
  attempt,
  error,
  error_status: 401,
});

function stateAfter(...events: object[]) {
  const activity = new Activity(new Set());
  const reader = new EventReader(activity, () => {});
  reader.prompt = 'ours';
  for (const event of events) reader.read(event);
  return activity.state({ agent: 'claude', id: 'session', folder: '/' });
}

test("a turn's texts are its own replies, even if its result is empty", () => {
  const state = stateAfter(reply('One.'), reply('Aside.', { parent_tool_use_id: 'call' }), reply('Two.'), result());
  expect(state).toEqual({ is: 'answered', texts: ['One.', 'Two.'], models: ['anthropic/opus'] });
});

test("another prompt's result does not end the turn", () => {
  expect(stateAfter(result({ user_message_uuid: undefined })).is).toBe('working');
});

test("a subscription's limit says when it ends", () => {
  const limit = { type: 'rate_limit_event', rate_limit_info: { status: 'rejected', resetsAt: 1800 } };
  const state = stateAfter(limit, result({ is_error: true, api_error_status: 429, result: 'Limit reached' }));
  expect(state).toEqual({ is: 'failed', cause: 'outage', message: 'Limit reached', retryAt: 1_800_000 });
});

test('a refused login is no outage, and is not retried for long', () => {
  expect(stateAfter(retry(1, 'authentication_failed')).is).toBe('working');
  expect(stateAfter(retry(3, 'authentication_failed'))).toMatchObject({ is: 'failed', cause: 'error' });
});

test('an answer that reached the output limit is marked', () => {
  expect(stateAfter(reply('Half'), result({ stop_reason: 'max_tokens' }))).toMatchObject({
    texts: ['Half'],
    isCutOff: true,
  });
});
