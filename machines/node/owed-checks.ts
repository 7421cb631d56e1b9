import { neededPaths } from '../graph/graph.ts';
import { runningGate } from './context.ts';
import type { RunResult } from './events.ts';
import type { NodeSnapshot } from './machine.ts';
import { briefLines } from './report.ts';
import { type Task, unallowedConcerns } from './task.ts';
import { after, pause, reject, returnMerge, type Verdict } from './verdicts.ts';

export type CheckAction = { do: 'find-files' | 'run-gate' } | { do: 'name-gate'; isSwapped: boolean };

const MOST_LOST_GATES = 3;
const BRIEF_LINES = 4;

const ENDINGS: Partial<Record<RunResult['outcome'], string>> = {
  timeout: 'ran past its timeout',
  cancelled: 'was cancelled',
  lost: 'was lost',
};

/** The next step for work that was submitted: files, the gate, the gate with the checks as they were, and concerns. */
export function owedChecks(snapshot: NodeSnapshot, task: Task): Verdict | CheckAction {
  const { context } = snapshot;
  const { hasFiles, gate, swapped, conflicts, lostGates, wasTold, setup } = context;
  const {
    id: node,
    gate: { command },
  } = task.spec;
  const run = (isSwapped: boolean): Verdict | CheckAction =>
    lostGates < MOST_LOST_GATES
      ? { do: 'name-gate', isSwapped }
      : pause(task, 'restarts', `the gate's command of ${node} was lost ${lostGates} times`);

  if (conflicts.length > 0) return returnMerge(snapshot, task, ['The merge has conflicts.', ...conflicts].join('\n'));
  if (runningGate(context)) return { do: 'run-gate' };
  if (setup?.failure && task.policy.setup !== undefined) {
    const what = 'The command that prepares a worktree, run again on the changed files,';
    return reject(snapshot, task, 'setup', describeFailure(what, task.policy.setup, setup.failure));
  }
  if (neededPaths(task.spec.gate).length > 0 && !hasFiles) return { do: 'find-files' };
  if (command !== undefined) {
    if (!gate?.result) return run(false);
    if (gate.result.lacks) return { type: 'node.blocked', node, question: gate.result.lacks };
    if (gate.result.outcome !== 'succeeded')
      return reject(snapshot, task, 'command', describeFailure("The gate's command", command, gate.result));
    if (!swapped && (task.findings?.checks.length ?? 0) > 0) return run(true);
  }
  const concerns = unallowedConcerns(context, task);
  // Work that was only checked again, as after a mended gate, has no session to tell.
  if (concerns.length > 0 && !wasTold && context.executor.session) return { type: 'concerns.raised', node, concerns };
  return after('checking', snapshot, task);
}

/** How a command that did not pass ended, as the rest of a sentence. */
export function endingOf({ outcome, exitCode }: RunResult): string {
  return ENDINGS[outcome] ?? (exitCode === undefined ? 'failed' : `exited with ${exitCode}`);
}

/** As `endingOf`, with a few lines from each end of the output and where the rest is. It is for a person, not a model. */
export function briefEnding(result: RunResult): string {
  const lines = briefLines(result.report);
  const cut = lines.length - 2 * BRIEF_LINES - 1;
  return [`${endingOf(result)}.`, ...(cut > 1 ? lines.toSpliced(BRIEF_LINES, cut, '…') : lines)].join('\n');
}

export function describeFailure(what: string, command: string, result: RunResult): string {
  return `${what} ${endingOf(result)}.\nCommand: ${command}\n${result.report}`;
}
