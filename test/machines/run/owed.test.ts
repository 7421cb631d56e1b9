import { expect, test } from 'vitest';
import { runDefinition } from '../../../machines/run/log.ts';
import { owedJob } from '../../../machines/run/owed.ts';
import { created, fold, started, succeeded } from './fold.ts';

const stopping = { type: 'run.stopping', outcome: 'cancelled', reason: 'asked', killAt: 100 };
const orphaned = { type: 'run.orphaned' };
const alive = { jobId: '7', isSupervised: true, hasProcesses: () => true };
const gone = { jobId: '7', isSupervised: false, hasProcesses: () => false };
const exit = (code, signalled = false) => ({ exit: { code, signalled, at: 42 } });
const ends = (outcome, more = {}) => [{ do: 'record', event: { type: 'run.ended', outcome, ...more } }];

test.each([
  ['a launch in progress is left alone', [], { ...alive, jobId: undefined }, 0, []],
  ['a launch that died is lost, and never repeated', [], { ...gone, jobId: undefined }, 0, ends('lost')],
  ['a launch that was not recorded is adopted', [], { ...gone, ...exit(0) }, 0, [{ event: started }]],
  ['a running job needs nothing', [started], alive, 999, []],
  [
    'an exit is dated by the job, not by who finds it',
    [started],
    { ...gone, ...exit(3) },
    99,
    ends('failed', { exitCode: 3, endedAt: 42 }),
  ],
  ['an exit found after the deadline still counts', [started], { ...gone, ...exit(0) }, 5000, ends('succeeded')],
  [
    'a job is stopped at its deadline',
    [started],
    alive,
    1000,
    [{ do: 'terminate', intent: { outcome: 'timeout', killAt: 1010 } }],
  ],
  ['but not while its timer runs, as after the machine slept', [started], { ...alive, hasTimer: true }, 5000, []],
  [
    'an orphan is stopped at its deadline too',
    [started, orphaned],
    { ...alive, isSupervised: false },
    1000,
    [{ do: 'terminate' }],
  ],
  ['a job without its supervisor is an orphan', [started], { ...alive, isSupervised: false }, 0, [{ event: orphaned }]],
  ['an orphan that has gone is lost', [started, orphaned], gone, 0, ends('lost')],
  ['a stopping job has its grace', [started, stopping], alive, 99, []],
  ['and so have its children', [started, stopping], { ...alive, ...exit(143, true) }, 99, []],
  ['after the grace it is killed', [started, stopping], alive, 100, [{ do: 'kill' }]],
  [
    'an exit after the signal is a cancel',
    [started, stopping],
    { ...gone, ...exit(0, true) },
    0,
    ends('cancelled', { exitCode: 130 }),
  ],
  ['an exit before the signal is its own', [started, stopping], { ...gone, ...exit(0) }, 0, ends('succeeded')],
  ['an ended run needs nothing', [started, succeeded], gone, 5000, []],
])('%s', (_, events, job, now, effects) => {
  expect(owedJob(fold(created({ deadline: 1000 }), ...events), job, now)).toMatchObject(effects);
});

test.each([
  ['a second end', [started, succeeded], succeeded],
  ['a success with no start', [], succeeded],
  ['a wake with no handoff', [started, succeeded], { type: 'wake.sending', claim: 'a' }],
  ['a notice that nobody asked for', [started, succeeded], { type: 'notice.sending' }],
])('the log refuses %s', (_, events, event) => {
  expect(runDefinition.accepts(fold(created(), ...events), { ...event, at: 0 })).toBe(false);
});
