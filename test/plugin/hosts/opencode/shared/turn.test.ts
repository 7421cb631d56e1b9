import { expect, test } from 'vitest';
import { judgeTurn } from '../../../../../plugin/hosts/opencode/shared/turn.ts';

const reply = (createdAt, text, fields = {}) => ({
  ...{ createdAt, agent: 'ours', model: 'a/b', variant: 'high', tokens: 10, cost: 1 },
  parts: [{ type: 'text', text }],
  ...fields,
});

function judge(transcript = {}, output = {}) {
  const request = {
    model: 'a/b',
    variant: 'high',
    resume: { id: 'ses_1', createdAt: 1 },
  };
  return judgeTurn(request, {
    known: { executable: 'opencode', profile: { name: 'ours', sha256: '' } },
    expected: 'ses_1',
    cwd: '/project',
    startedAt: 100,
    output: { exitCode: 0, events: [], counts: { types: {}, malformed: 0 }, stderrTail: '', ...output },
    transcript: { id: 'ses_1', createdAt: 1, directory: '/project', replies: [reply(100, 'new')], ...transcript },
  });
}

test("only this turn's steps count, and only the last of them speaks", () => {
  const earlier = reply(99, 'old verdict');
  const { text, turn, failure } = judge({ replies: [earlier, reply(100, 'reading'), reply(101, 'verdict')] });
  expect([text, turn.tokens, turn.costUsd, turn.models, failure]).toEqual(['verdict', 20, 2, ['a/b#high'], undefined]);
  expect(judge({ replies: [earlier] }).text).toBe('');
});

test.each([
  ['used the session ses_2', { id: 'ses_2' }, {}],
  ['created the session ses_1 anew', { createdAt: 100 }, {}],
  ['ran in /elsewhere', { directory: '/elsewhere' }, {}],
  ['ended as interrupted', { outcome: 'interrupted' }, {}],
  ['as the agent "build"', { replies: [reply(100, '', { agent: 'build' })] }, {}],
  ['answered with a/c', { replies: [reply(100, '', { model: 'a/c' })] }, {}],
  ['(no variant)', { replies: [reply(100, '', { variant: undefined })] }, {}],
  ['exited with 1', {}, { exitCode: 1 }],
  ['error: No key', {}, { events: [{ type: 'error', error: { name: 'APIError', data: { message: 'No key' } } }] }],
])('a turn fails if OpenCode %s', (failure, transcript, output) => {
  expect(judge(transcript, output).failure).toContain(failure);
});
