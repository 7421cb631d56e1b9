import { expect, test } from 'vitest';
import { eventOfReceipt, MOST_TRIES, owedWake } from '../../../machines/handoff/owed.ts';
import { describeWake } from '../../../machines/handoff/view.ts';
import { created, fold, HANDOFF, started, succeeded } from '../run/fold.ts';

const handoffAfter = (...events) => fold(created({ handoff: HANDOFF }), started, ...events).handoff;
const sending = (claim) => ({ type: 'wake.sending', claim });
const stored = { type: 'wake.stored' };
const stranded = { type: 'wake.stranded', reason: 'no host', retryAt: 100 };
const send = [{ do: 'wake', intent: sending('me') }];

test.each([
  ['nothing while the job runs', [], {}, 0, []],
  ['a due wake is claimed', [succeeded], {}, 0, send],
  ['but not by a process that must leave it', [succeeded], { mayDeliver: false }, 0, []],
  ["a living process's claim stands", [succeeded, sending('other')], { isClaimHeld: true }, 0, []],
  ["a dead one's is taken over", [succeeded, sending('other'), stored], {}, 0, send],
  [
    'our own stored wake is followed up',
    [succeeded, sending('me'), stored],
    { isClaimHeld: true },
    0,
    [{ do: 'confirm' }],
  ],
  ['we back off after our own failure', [succeeded, sending('me'), stranded], {}, 99, []],
  ['and then try again', [succeeded, sending('me'), stranded], {}, 100, send],
  ['a new host tries at once', [succeeded, sending('other'), stranded], {}, 0, send],
  [
    'two failing hosts do not take turns without a pause',
    [succeeded, sending('me'), stranded, sending('other'), stranded],
    {},
    0,
    [],
  ],
  [
    'a delivered wake is never sent again',
    [succeeded, sending('other'), { type: 'wake.delivered', confirmed: true }],
    {},
    0,
    [],
  ],
  ['nor is one released before the job ended', [{ type: 'handoff.released', reason: 'cleanup' }, succeeded], {}, 0, []],
])('%s', (_, events, context, now, effects) => {
  expect(
    owedWake(handoffAfter(...events), { claim: 'me', mayDeliver: true, isClaimHeld: false, ...context }, now),
  ).toEqual(effects);
});

test('tries are bounded, and giving up says why', () => {
  const failures = Array.from({ length: MOST_TRIES }, () => [sending('me'), stranded]).flat();
  expect(
    owedWake(handoffAfter(succeeded, ...failures), { claim: 'me', mayDeliver: true, isClaimHeld: false }, 100),
  ).toEqual([
    { do: 'record', event: { type: 'handoff.released', reason: '25 tries failed, the last because no host' } },
  ]);
});

test('a stored wake waits for a busy session for ever, and for an idle one only briefly', () => {
  const handoff = handoffAfter(succeeded, sending('me'), stored);
  expect(eventOfReceipt(handoff, { is: 'stored', busy: true }, 1e9)).toBeUndefined();
  expect(eventOfReceipt(handoff, { is: 'stored', busy: false }, 4999)).toBeUndefined();
  expect(eventOfReceipt(handoff, { is: 'stored', busy: false }, 5000)).toMatchObject({ type: 'wake.stranded' });
});

test('a wake without a receipt is not called delivered', () => {
  const event = eventOfReceipt(handoffAfter(succeeded, sending('me')), { is: 'unconfirmed' }, 0);
  expect(describeWake(handoffAfter(succeeded, sending('me'), event))).toBe('sent, unconfirmed');
});
