import { initialTransition } from 'xstate';
import * as z from 'zod';
import { HandoffEvent } from '../handoff/events.ts';
import { type HandoffSnapshot, handoffMachine } from '../handoff/machine.ts';
import { canTake, type Dated, type LogDefinition, step } from '../log-definition.ts';
import { NoticeEvent, RunCreated, RunEvent } from './events.ts';
import { type RunSnapshot, runMachine } from './machine.ts';

export const RunLogEvent = z.discriminatedUnion('type', [RunEvent, HandoffEvent, NoticeEvent]);
export type RunLogEvent = z.infer<typeof RunLogEvent>;

/** A run's log drives the run's machine and, if it has one, its handoff's. */
export type RunState = {
  created: Dated<RunCreated>;
  run: RunSnapshot;
  handoff: HandoffSnapshot | undefined;
  isNoticeOwed: boolean;
};

const [newRun] = initialTransition(runMachine);
const [newHandoff] = initialTransition(handoffMachine);

export const runDefinition: LogDefinition<RunCreated, RunLogEvent, RunState> = {
  kind: 'run',
  formatOf: () => 1,
  Opening: RunCreated,
  Event: RunLogEvent,

  open: (created) => ({ created, run: newRun, handoff: created.handoff && newHandoff, isNoticeOwed: created.notify }),

  accepts({ run, handoff, isNoticeOwed }, event): boolean {
    if (event.type === 'notice.sending') return isNoticeOwed && run.status === 'done';
    if (isRunEvent(event)) return canTake(run, event);
    return handoff !== undefined && canTake(handoff, event);
  },

  apply(state, event): RunState {
    if (event.type === 'notice.sending') return { ...state, isNoticeOwed: false };
    const concernsHandoff = event.type === 'run.ended' || !isRunEvent(event);
    return {
      ...state,
      run: isRunEvent(event) ? step(runMachine, state.run, event) : state.run,
      handoff:
        concernsHandoff && state.handoff?.status === 'active'
          ? step(handoffMachine, state.handoff, event)
          : state.handoff,
    };
  },

  describe: ({ run, handoff }) => (handoff ? `${run.value}/${handoff.value}` : run.value),

  isFinished: ({ run, handoff, isNoticeOwed }) =>
    run.status === 'done' && handoff?.status !== 'active' && !isNoticeOwed,
};

function isRunEvent(event: Dated<RunLogEvent>): event is Dated<RunEvent> {
  return event.type.startsWith('run.');
}
