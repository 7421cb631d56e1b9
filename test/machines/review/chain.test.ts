import { expect, test } from 'vitest';
import { assignments } from '../../../machines/review/authorship.ts';
import { recordedFacts } from '../../../machines/review/next.ts';
import { Story } from './story.ts';

const looped = () => new Story().plan('APPROVED').authorize('loop').loop('built').prove().inspect('claude', 'APPROVED');

test.each([
  [
    { plan: 'edited' },
    'plan stale, authorization stale, graph stale, gates stale, proof stale, inspection stale',
    'plan',
  ],
  [{ graph: 'edited' }, 'graph stale, gates stale, proof stale, inspection stale', 'build'],
  [{ tree: 'edited' }, 'proof stale, inspection stale', 'proof'],
])('editing %j voids exactly what depends on it, until it is undone', (edit, broken, next) => {
  const story = looped();
  const before = { ...story.facts };
  expect([story.edit(edit).broken, story.next]).toEqual([broken, next]);
  expect([story.edit(before).broken, story.next, story.state]).toEqual(['', 'accept', 'awaiting the user']);
});

test('approving an edited plan, or running an edited graph, revives no later evidence', () => {
  const replanned = looped().edit({ plan: 'edited' }).plan('APPROVED');
  expect(replanned.broken).toBe('authorization missing, proof missing, inspection missing');
  expect(looped().edit({ graph: 'edited' }).loop('built').broken).toBe('proof missing, inspection missing');
});

test('an incomplete loop, or a proof that changes the code, proves nothing', () => {
  const authorized = () => new Story().plan('APPROVED').authorize('loop');
  expect(authorized().loop('built', 'incomplete').broken).toContain('gates failed');
  expect(authorized().loop('built').prove(0, 'formatted').broken).toContain('proof stale');
});

test('a proof that passed thanks to an edit made while it ran does not count once that edit is undone', () => {
  const story = new Story().authorize('claude', true).edit({ tree: 'broken' }).prove(0, 'mended');
  expect(story.edit({ tree: 'broken' }).broken).toContain('proof stale');
});

test('a failed proof leads to a fix round, even if it left files behind', () => {
  expect(new Story().authorize('opencode', true).build('built').prove(1, 'with a core dump').next).toBe('build');
});

test('an inspector that lacked evidence is asked again, with no fix round spent', () => {
  expect(new Story().authorize('opencode', true).build('built').prove().inspect('claude', 'BLOCKED').next).toBe(
    'inspect',
  );
});

test('the log alone shows that a fix round which failed midway has voided the proof', () => {
  const story = new Story().authorize('opencode', true).build('built').prove();
  story.start('build.started').add({ type: 'step.failed', error: 'It timed out.', tree: 'half mended' });
  expect(story.edit(recordedFacts(story.review)).broken).toContain('proof stale');
});

test('each agent inspects what the other wrote', () => {
  const own = new Story().authorize('claude', true).edit({ tree: 'built' });
  expect(assignments(own.review, own.facts)).toEqual([{ authors: ['claude'], since: 'base', isPartial: false }]);

  const both = looped().edit({ tree: 'edited' }).prove().inspect('claude', 'APPROVED');
  expect(assignments(both.review, both.facts)).toEqual([
    { authors: ['opencode'], since: 'base', isPartial: false },
    { authors: ['claude'], since: 'built', isPartial: true },
  ]);
  expect(both.next).toBe('inspect');
  expect(both.inspect('opencode', 'APPROVED', true).next).toBe('accept');
});

test('no agent that built a part of a loop counts as its inspector', () => {
  const story = new Story().authorize('loop', true).loop('built', 'completed', ['claude', 'codex']).prove();
  expect(story.inspect('codex', 'APPROVED').inspect('claude', 'APPROVED').broken).toBe('inspection missing');
  expect(story.inspect('opencode', 'APPROVED').broken).toBe('');
});

test('a third agent inspects a build and the edits on top at once, and a look at the edits alone is not enough', () => {
  const edited = () => new Story().authorize('codex', true).build('built', 'codex').edit({ tree: 'edited' }).prove();
  expect(edited().inspect('opencode', 'APPROVED').next).toBe('accept');
  expect(edited().inspect('opencode', 'APPROVED', true).next).toBe('inspect');
});

test('a new authorization keeps the baseline, so that earlier code is still inspected', () => {
  const story = new Story().authorize('claude', true).edit({ tree: 'built', plan: 'edited' });
  story.plan('APPROVED').authorize('claude');
  expect(assignments(story.review, story.facts)).toEqual([{ authors: ['claude'], since: 'base', isPartial: false }]);
});
