import type { Handoff } from '../../machines/handoff/events.ts';
import type { LoopEvent } from '../../machines/loop/events.ts';
import { type LoopState, liveSessions, type NodeState } from '../../machines/loop/state.ts';
import { runningGate } from '../../machines/node/context.ts';
import type { RunResult } from '../../machines/node/events.ts';
import type { RunLogEvent, RunState } from '../../machines/run/log.ts';
import type { Project } from '../ports/project.ts';
import { outputTail, wakeSummary } from '../runs/prompts.ts';
import { completionRecord, formatForModel } from '../runs/records.ts';
import { settleRun } from '../runs/settle.ts';
import { type RunLog, runStore } from '../runs/store.ts';
import { lastOutputAt } from '../runs/view.ts';
import type { LoopContext } from './context.ts';
import { type LoopLog, loopStore } from './store.ts';

/** A job that is silent for this long may be a server, which would keep its node asleep for ever. */
const QUIET_MS = 1_800_000;

/** A wake that waits out a pause is asked about at every poll, and the answer costs a replay of the loop. */
const loopHandoffs = new WeakSet<Handoff>();

/** Whether a loop's driver wakes this session, so that nobody else may. */
export function isLoopHandoff(project: Project, handoff: Handoff): boolean {
  if (handoff.address?.gateOf !== undefined || loopHandoffs.has(handoff)) return true;
  if (!loopOf(project, handoff)) return false;
  loopHandoffs.add(handoff);
  return true;
}

/** The format that a job of this session must have, or an older lmas would wake a node's session itself. */
export function ownerFormat(project: Project, handoff: Handoff | undefined): number | undefined {
  return handoff && loopOf(project, handoff)?.format;
}

/** The jobs that a role's session has not been told of. A watcher may be trying to wake it, which always fails. */
export function openJobs(project: Project, session: string): RunLog[] {
  return runStore(project)
    .unfinished()
    .filter(({ readOnly, state }) => !readOnly && state.created.handoff?.session === session)
    .filter(({ state }) => state.handoff?.status === 'active');
}

/** The runs that the loop is waiting for. */
export function awaitedRuns(project: Project, { active, final }: LoopState): RunLog[] {
  const ofNodes = [...active].flatMap(({ snapshot: { context } }) => [
    ...context.conversation.jobs,
    runningGate(context)?.run,
    context.setup?.run,
  ]);
  return [...ofNodes, typeof final === 'object' ? final.run : undefined].flatMap((id) =>
    id === undefined ? [] : runStore(project).open(id),
  );
}

export async function awaitJobs(
  { project }: LoopContext,
  { spec, snapshot, attempts }: NodeState,
): Promise<LoopEvent | undefined> {
  const { conversation, isQuiet } = snapshot.context;
  const jobs = conversation.jobs.map((id) => runStore(project).open(id));
  const results = await Promise.all(jobs.map((job) => resultOf(job, jobReport)));
  if (results.every((result) => result !== undefined)) return { type: 'node.woken', node: spec.id, results };
  const heardAt = Math.max(attempts.at(-1)?.updatedAt ?? 0, ...jobs.map((job) => lastOutputAt(job) ?? 0));
  return !isQuiet && project.world.clock.now() - heardAt >= QUIET_MS
    ? { type: 'node.quiet', node: spec.id }
    : undefined;
}

/** How a run ended, once it has. One whose log is gone or damaged counts as lost. */
export async function resultOf(run: RunLog, report: (run: RunLog) => string): Promise<RunResult | undefined> {
  await settleRun(run);
  if (run.readOnly?.kind === 'newer') run.assertOurs();
  if (!run.isReadable || run.readOnly) {
    return { run: run.id, outcome: 'lost', report: `The log of the job ${run.id} is gone or damaged.` };
  }
  const { ending } = run.state.run.context;
  return ending && { run: run.id, outcome: ending.outcome, exitCode: ending.exitCode, report: report(run) };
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

function loopOf(project: Project, handoff: Handoff): LoopLog | undefined {
  return loopStore(project)
    .unfinished()
    .find(({ state }) => liveSessions(state).some(({ session }) => session === handoff.session));
}

function jobReport(run: RunLog): string {
  return [`${wakeSummary(run)}\n`, formatForModel(completionRecord(run)), outputTail(run)].join('\n');
}
