import type { Handoff } from '../../machines/handoff/events.ts';
import { type LoopState, lastSession, type PendingCleanup } from '../../machines/loop/state.ts';
import type { RunResult } from '../../machines/node/events.ts';
import type { RunLogEvent, RunState } from '../../machines/run/log.ts';
import type { Parent } from '../ports/agent.ts';
import type { Project } from '../ports/project.ts';
import { outputTail, wakeSummary } from '../runs/prompts.ts';
import { completionRecord, formatForModel } from '../runs/records.ts';
import { openHandoffs } from '../runs/session-runs.ts';
import { settleRun } from '../runs/settle.ts';
import { type RunLog, runStore } from '../runs/store.ts';
import { cancelRun, releaseHandoff } from '../runs/wait.ts';
import type { DrivenLoop } from './driver.ts';
import { loopStore } from './store.ts';

/** A wake that waits out a pause is asked about at every poll, and the answer costs a replay of the loop. */
const loopHandoffs = new WeakSet<Handoff>();

/** Whether a loop's driver wakes this session, so that nobody else may. */
export function isLoopHandoff(project: Project, handoff: Handoff): boolean {
  if (handoff.address?.gateOf !== undefined || loopHandoffs.has(handoff)) return true;
  const isNodes = loopStore(project)
    .unfinished()
    .flatMap(({ state: { active, pendingCleanup } }) => [active && lastSession(active), pendingCleanup?.session])
    .some((role) => role?.session === handoff.session);
  if (isNodes) loopHandoffs.add(handoff);
  return isNodes;
}

/** The format that a job of this session must have, or an older lmas would wake a node's session itself. */
export function ownerFormat(project: Project, handoff: Handoff | undefined): number | undefined {
  return handoff && isLoopHandoff(project, handoff) ? 2 : undefined;
}

/** A gate wakes no session. It has a handoff so that its end makes a host load a project that it had unloaded. */
export function gateHandoff({ parent, log, liveness }: DrivenLoop): Handoff {
  const handoff: Parent['handoff'] = parent?.handoff ?? { adapter: 'noop' };
  const { directory } = log.state.opening;
  const address = { ...handoff.address, gateOf: log.id };
  return { ...handoff, session: log.id, directory, home: liveness.token, address };
}

/** The runs that the session has handed off and not yet been told about. */
export function jobsOf(project: Project, session: string): string[] {
  return openHandoffs(project, session).map(({ id }) => id);
}

/** The runs that the loop is waiting for. */
export function awaitedRuns(project: Project, { active }: LoopState): RunLog[] {
  const { conversation, gate } = active?.snapshot.context ?? {};
  const ids = [...(conversation?.jobs ?? []), ...(gate && !gate.result ? [gate.run] : [])];
  return ids.map((id) => runStore(project).open(id));
}

/** How a run ended, once it has. One whose log is gone or damaged counts as lost. */
export async function resultOf(run: RunLog, report: (run: RunLog) => string): Promise<RunResult | undefined> {
  await settleRun(run);
  if (!run.isReadable || run.readOnly) {
    return { run: run.id, outcome: 'lost', report: `The log of the job ${run.id} is gone or damaged.` };
  }
  const { ending } = run.state.run.context;
  return ending && { run: run.id, outcome: ending.outcome, exitCode: ending.exitCode, report: report(run) };
}

export function jobReport(run: RunLog): string {
  return [`${wakeSummary(run)}\n`, formatForModel(completionRecord(run)), outputTail(run.dir)].join('\n');
}

/** Closes the handoff of a run whose result is in the loop's log, and so cannot be lost any more. */
export async function markDelivered(run: RunLog, claim: string): Promise<void> {
  if (!run.isReadable || run.readOnly) return;
  const nextStep = ({ handoff }: RunState): RunLogEvent | undefined => {
    if (handoff?.value === 'sending') return { type: 'wake.delivered', confirmed: true };
    return handoff?.value === 'due' || handoff?.value === 'stranded' ? { type: 'wake.sending', claim } : undefined;
  };
  while (run.append(nextStep));
  await settleRun(run);
}

/** Cancels a dropped node's gate. Its jobs, which may be hours of work, run on and wake nobody. */
export async function releaseRuns(project: Project, { session, gate }: PendingCleanup): Promise<void> {
  const reason = 'its loop no longer waits for it';
  for (const job of session ? openHandoffs(project, session.session) : []) await releaseHandoff(job, reason);
  const run = gate === undefined ? undefined : runStore(project).open(gate);
  if (!run?.isReadable || run.readOnly) return;
  await releaseHandoff(run, reason);
  await cancelRun(run, { reason });
}
