import { expect, test } from 'vitest';
import { whatWasSwapped } from '../../../../../plugin/hosts/opencode/shared/engine.ts';
import { answerOf, mayCountMore, progressOf } from '../../../../../plugin/hosts/opencode/shared/steps.ts';
import { Message } from '../../../../../plugin/hosts/opencode/v1/messages.ts';
import { stepsOf } from '../../../../../plugin/hosts/opencode/v1/turn-state.ts';
import { storedTurn, Transcript } from '../../../../../plugin/hosts/opencode/v2/turn-state.ts';

const model = { providerID: 'a', id: 'b', variant: 'high' };
const step = (fields = {}) => ({ profile: 'build', model, texts: [], calls: [], activeAt: 0, isOver: true, ...fields });
const call = (command, status = 'failed') => step({ calls: [{ tool: 'bash', input: { command }, status }] });
const said = (text, fields = {}) => step({ texts: [text], ...fields });
const inFlight = step({ isOver: false });

test("a compaction's summary is no part of the answer, and only the last step can be cut off", () => {
  const summary = said('An old verdict.', { isSummary: true, model: { providerID: 'a', id: 'small' } });
  expect(answerOf([said('One.', { isCutOff: true }), summary, said('Two.', { isCutOff: false })])).toEqual({
    is: 'answered',
    texts: ['One.', 'Two.'],
    models: ['a/b#high'],
    isCutOff: false,
  });
  expect(answerOf([said('One', { isCutOff: true })])).toMatchObject({ isCutOff: true });
});

test.each([
  [2, [call('cat b'), call('cat a'), call('cat a'), inFlight]],
  [2, [call('cat a'), call('cat a'), call('cat a', 'running')]],
  [0, [call('cat a'), call('cat a', 'done')]],
  [0, []],
  [3, [...'ababab'].map((command) => call(command))],
  [3, [...'xabcabca'].map((command) => call(command))],
  [1, [...'axayaza'].map((command) => call(command))],
  [1, [call('a'), call('edit', 'done'), call('a'), call('edit', 'done'), call('a')]],
])('%i failures are of the latest call, with no success and nothing new between them', (repeatedFailures, steps) => {
  expect(progressOf(steps)).toMatchObject({ repeatedFailures });
});

test('older steps are needed for as long as all calls have failed', () => {
  const cycle = [...'abcabc'].map((command) => call(command));
  expect([cycle, [call('ls', 'done'), call('ls', 'done'), ...cycle]].map(mayCountMore)).toEqual([true, false]);
});

test('steps that give nothing are counted, with the compactions between them and without the one in flight', () => {
  const storm = [step(), said('Summary.', { isSummary: true }), step(), inFlight];
  expect(progressOf([said('Working.'), ...storm])).toMatchObject({ emptySteps: 3 });
  expect([storm, [said('Working.'), ...storm]].map(mayCountMore)).toEqual([true, false]);
  expect(progressOf([step(), call('ls', 'running')])).toMatchObject({ emptySteps: 0, isWaitingForModel: false });
});

test('the latest call is one short line', () => {
  const { doing } = progressOf([call(`echo a\n${'b'.repeat(500)}`, 'done'), inFlight]);
  expect(doing).toMatch(/^bash: echo a b{100,110}…$/);
});

test.each([
  [undefined, '/project', [step(), step({ isSummary: true, profile: 'compaction' })]],
  ['ran in /elsewhere', '/elsewhere', []],
  ['as the agent "general"', '/project', [step({ profile: 'general' })]],
  ['answered with a/c', '/project', [step({ model: { ...model, id: 'c' } })]],
  ['(no variant)', '/project', [step({ model: { ...model, variant: undefined } })]],
])('a turn of a session with no parent is refused for: %s', (fault, directory, steps) => {
  const pinned = { directory: '/project', profile: 'build', model: 'a/b', variant: 'high' };
  expect(whatWasSwapped({ directory, role: { pinned } }, steps)).toEqual(fault && expect.stringContaining(fault));
});

test.each([
  [{ status: 'running' }, 'running'],
  [{ status: 'completed', metadata: { exit: 0 } }, 'done'],
  [{ status: 'completed', metadata: { exit: 1 } }, 'failed'],
  [{ status: 'error' }, 'failed'],
])('on both versions, a call that is stored as %j is %s', (stored, status) => {
  const [input, time] = [{ command: 'make' }, { created: 1 }];
  const state = { ...stored, input };
  const message = { info: { id: 'm', role: 'assistant', time }, parts: [{ type: 'tool', tool: 'bash', state }] };
  const entry = { id: 'm', type: 'assistant', time, content: [{ type: 'tool', name: 'bash', state }] };
  const steps = [...stepsOf([Message.parse(message)]), ...storedTurn(Transcript.parse([entry]), 'm', 0).steps];
  expect(steps.flatMap(({ calls }) => calls)).toEqual(Array(2).fill({ tool: 'bash', input, status }));
});
