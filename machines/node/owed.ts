import { runningGate } from './context.ts';
import type { NodeSnapshot } from './machine.ts';
import { briefEnding, type CheckAction, owedChecks } from './owed-checks.ts';
import { type Limits, nextTryAt, owedTurn, type TurnAction, troubleOf } from './owed-turn.ts';
import { type Task, unallowedConcerns } from './task.ts';
import {
  failure,
  giveUp,
  judgeDiagnosis,
  judgeOverflow,
  judgeReview,
  judgeWork,
  pause,
  tryAgain,
  type Verdict,
} from './verdicts.ts';

export type NodeAction = TurnAction | CheckAction | { do: 'examine' | 'set-up' | 'await-jobs' | 'land' | 'merge' };

/** An event to record, or something to do. */
export type NodeStep = Verdict | NodeAction;

/** The states in which the next step depends on the files. */
const NEEDS_FILES: NodeSnapshot['value'][] = ['executing', 'checking', 'lightReview', 'deepReview', 'rootCause'];

/** The one thing that a node at work is owed. Safe to ask at any time: it stays owed until its result is in the log. */
export function owedNode(snapshot: NodeSnapshot, task: Task, limits: Limits, now: number): NodeStep | undefined {
  const { conversation, tries, stalls, sleeps, isDiagnosed } = snapshot.context;
  const {
    spec: { id: node },
    policy,
  } = task;
  const first = NEEDS_FILES.includes(snapshot.value) && owedFolder(snapshot, task, now);
  if (first) return first;

  const converse = (judge: typeof judgeWork): NodeStep | undefined => {
    const { result, interruption } = conversation;
    if (interruption?.cause === 'overflow') return judgeOverflow(snapshot, task, interruption.detail ?? '');
    return result ? judge(snapshot, task, result) : owedTurn(conversation, task, limits, now);
  };
  switch (snapshot.value) {
    case 'executing':
      return hasJobsOut(snapshot, now) ? { type: 'node.slept', node } : converse(judgeWork);
    case 'sleeping':
      if (sleeps <= policy.maxSleeps) return { do: 'await-jobs' };
      return pause(
        task,
        'sleeps',
        `one attempt at ${node} has handed off more than max_sleeps (${policy.maxSleeps}) times`,
      );
    case 'stalled': {
      if (stalls <= policy.stallRepairRounds) return { type: 'node.nudged', node };
      const how =
        conversation.stopped === 'repeating' ? 'kept repeating a call that fails, and was stopped' : 'ran out of time';
      return failure(task, 'executor', `The executor ${how} ${stalls === 1 ? 'once' : `${stalls} times`}.`);
    }
    case 'checking':
      return owedChecks(snapshot, task);
    case 'lightReview':
    case 'deepReview':
      return converse(judgeReview);
    case 'queued':
      return limits.mayLand ? { type: 'landing.started', node } : undefined;
    case 'landing':
      return { do: 'land' };
    case 'merging':
      return { do: 'merge' };
    case 'rejected':
      if (isDiagnosed) return giveUp(task);
      return tries > policy.maxRetries ? { type: 'node.escalated', node } : tryAgain(snapshot, task);
    case 'rootCause':
      return converse(judgeDiagnosis);
    default:
      return undefined;
  }
}

/** What must still happen in a paused loop, so that the user has the tree to themselves. */
export function owedInPause({ value, context }: NodeSnapshot, node: string, isBusy: boolean): NodeStep | undefined {
  const {
    conversation: { turn },
    swapped,
    examinedAt,
  } = context;
  if (turn) return turn.stopping ? { do: 'stop' } : { type: 'turn.stopping', node, cause: 'pause' };
  if (swapped && !swapped.result) return { type: 'gate.dropped', node };
  if (value === 'landing' && !context.heldBy) return { do: 'land' };
  return value === 'executing' && isBusy && examinedAt === undefined ? { do: 'examine' } : undefined;
}

/** Before a node's next step, its folder is looked at if it may have changed, and a worktree is prepared. */
function owedFolder({ value, context }: NodeSnapshot, task: Task, now: number): NodeStep | undefined {
  const { conversation, examinedAt, setup, conflicts } = context;
  if (conversation.turn || runningGate(context)) return undefined;
  if (setup?.run !== undefined) return { do: 'set-up' };
  const tryAt = nextTryAt(conversation);
  // The user may have worked in the tree while an outage was sat out.
  if (examinedAt === undefined || (examinedAt < tryAt && tryAt <= now)) return { do: 'examine' };
  const loss = !context.hasShownLoss && unallowedConcerns(context, task).find(({ kind }) => kind === 'lost-work');
  if (loss) return pause(task, 'lost-work', `${task.spec.id} has taken away work of yours. ${loss.detail}`);
  if (!setup || conflicts.length > 0 || (value !== 'executing' && value !== 'checking')) return undefined;
  if (task.policy.setup === undefined) return undefined;
  if (!setup.failure) return { do: 'set-up' };
  // Only the node can mend what it broke, so it gets its turns, and the failure counts with the checks.
  if (setup.isOwn) return undefined;
  return pause(task, 'setup', `the setup of the worktree of ${task.spec.id} ${briefEnding(setup.failure)}`);
}

/**
 * However its turn ended, an executor with a job out sleeps: prompted now, it might start the job again.
 * Only what needs a person comes first.
 */
function hasJobsOut({ context: { conversation } }: NodeSnapshot, now: number): boolean {
  const { result, jobs, turn } = conversation;
  const isBlocked = result?.kind === 'work' && result.status === 'blocked';
  return jobs.length > 0 && !turn && !isBlocked && !troubleOf(conversation, now);
}
