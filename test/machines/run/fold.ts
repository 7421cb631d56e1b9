import { expect } from 'vitest';
import { runDefinition } from '../../../machines/run/log.ts';

export const HANDOFF = { adapter: 'any', session: 's', directory: '/p' };
export const created = (more = {}) => ({
  type: 'run.created',
  command: ['job'],
  cwd: '/p',
  metadata: [],
  graceMs: 10,
  notify: false,
  ...more,
});
export const started = { type: 'run.started', jobId: '7' };
export const succeeded = { type: 'run.ended', outcome: 'succeeded', exitCode: 0, endedAt: 5 };

/** The state after these records, each at time 0 unless it says otherwise. */
export function fold(opening, ...events) {
  return events.reduce(
    (state, event) => {
      expect(runDefinition.accepts(state, { at: 0, ...event }), event.type).toBe(true);
      return runDefinition.apply(state, { at: 0, ...event });
    },
    runDefinition.open({ at: 0, ...opening }),
  );
}
