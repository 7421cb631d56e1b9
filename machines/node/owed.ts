import type { Effect } from '../log-definition.ts';
import type { LoopEvent, Pause } from '../loop/events.ts';
import type { NodeSnapshot } from './machine.ts';
import { owedTurn, type TurnAction, troubleOf } from './owed-turn.ts';
import {
  after,
  failure,
  giveUp,
  judgeDiagnosis,
  judgeGate,
  judgeReview,
  judgeWork,
  type Task,
  tryAgain,
} from './verdicts.ts';

export type NodeAction = TurnAction | { do: 'begin' | 'await-jobs' | 'find-files' | 'name-gate' | 'run-gate' };

type Owed = Effect<LoopEvent, NodeAction>;

const MOST_LOST_GATES = 3;

/** Safe to ask at any time: an effect stays owed until its result is in the log. `limit` holds back every turn. */
export function owedNode(snapshot: NodeSnapshot, task: Task, now: number, limit?: Pause): Owed[] {
  const { conversation, tries, stalls, sleeps, isDiagnosed } = snapshot.context;
  const { spec, policy } = task;
  const converse = (judge: typeof judgeWork): Owed[] =>
    conversation.result
      ? record(judge(snapshot, task, conversation.result))
      : owedTurn(spec.id, conversation, policy, now, limit);

  switch (snapshot.value) {
    case 'pending':
      return [{ do: 'begin' }];
    case 'executing':
      return isSleepy(snapshot, now) ? record({ type: 'node.slept', node: spec.id }) : converse(judgeWork);
    case 'sleeping':
      if (sleeps <= policy.maxSleeps) return [{ do: 'await-jobs' }];
      return pause(
        'sleeps',
        `one attempt at ${spec.id} has handed off more than max_sleeps (${policy.maxSleeps}) times`,
      );
    case 'stalled':
      if (stalls <= policy.stallRepairRounds) return record({ type: 'node.nudged', node: spec.id });
      return record(
        failure(task, 'executor', `The executor ran out of time ${stalls === 1 ? 'once' : `${stalls} times`}.`),
      );
    case 'checking':
      return owedChecks(snapshot, task);
    case 'lightReview':
    case 'deepReview':
      return converse(judgeReview);
    case 'rejected':
      if (isDiagnosed) return record(giveUp(task));
      return record(tries > policy.maxRetries ? { type: 'node.escalated', node: spec.id } : tryAgain(snapshot, task));
    case 'rootCause':
      return converse(judgeDiagnosis);
    case 'waiting':
    case 'done':
    case 'skipped':
    case 'failed':
      return [];
  }
}

/**
 * However its turn ended, an executor with a job out sleeps: prompted now, it might start the job again.
 * Only what needs a person comes first.
 */
function isSleepy({ context: { conversation } }: NodeSnapshot, now: number): boolean {
  const isBlocked = conversation.result?.kind === 'work' && conversation.result.status === 'blocked';
  return conversation.jobs.length > 0 && !conversation.turn && !isBlocked && !troubleOf(conversation, now);
}

function owedChecks({ context: { hasFiles, gate, lostGates } }: NodeSnapshot, task: Task): Owed[] {
  const { filesExist, command } = task.spec.gate;
  if (filesExist.length > 0 && !hasFiles) return [{ do: 'find-files' }];
  if (command === undefined) return record(after('checking', task));
  if (gate) return gate.result ? record(judgeGate(task, gate.result)) : [{ do: 'run-gate' }];
  if (lostGates < MOST_LOST_GATES) return [{ do: 'name-gate' }];
  return pause('restarts', `the gate's command of ${task.spec.id} was lost ${lostGates} times`);
}

function record(event: LoopEvent): Owed[] {
  return [{ do: 'record', event }];
}

function pause(cause: Pause['cause'], reason: string): Owed[] {
  return record({ type: 'loop.paused', cause, reason });
}
