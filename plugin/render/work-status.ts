import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { NextStep } from '../../machines/loop/view.ts';
import type { Facts } from '../../machines/review/authorship.ts';
import { runningLoop } from '../../machines/review/history.ts';
import type { AnyLog } from '../../runtime/log/store.ts';
import { isLoopHandoff } from '../../runtime/loops/jobs.ts';
import { type LoopLog, loopStore, loopSummary, loopView } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { projectOf, type ReviewLog, reviewStore } from '../../runtime/reviews/store.ts';
import { viewReview } from '../../runtime/reviews/view.ts';
import { runPaths } from '../../runtime/runs/paths.ts';
import { type RunLog, runStore } from '../../runtime/runs/store.ts';
import { elapsedMs, lastProgress, viewRun } from '../../runtime/runs/view.ts';
import { shellWord } from '../../runtime/text.ts';
import { tallyNodes } from './graph-status.ts';
import { nextCommand } from './loop.ts';
import { displayCommand } from './run-list.ts';
import { reopenCommand } from './session-commands.ts';

/** Where a run, a loop or a review stands. Finding out writes nothing. */
export type WorkStatus = {
  id: string;
  /** `waiting`: nothing more happens until the user acts. */
  phase: 'running' | 'waiting' | 'ended';
  status: string;
  title: string;
  ms?: number;
  endedAt?: number;
  detail?: string;
  /** What is still to be done, as a noun phrase. */
  owed?: string;
  /** The command that moves it on or, once it has ended, tells more. */
  next?: string;
};

export function runWorkStatus(log: RunLog, project: Project): WorkStatus {
  const view = viewRun(log);
  const { id, status, endedAt, exitCode } = view;
  const { created, run, handoff, isNoticeOwed } = log.state;
  const facts = { id, status, endedAt, title: displayCommand(view.command), ms: elapsedMs(view) };
  const name = existsSync(join(runStore(project).dir, id)) ? id : shellWord(log.dir);
  const settle = `lmas status ${name}`;

  if (run.status !== 'done') {
    const news = view.reason ?? view.queue?.waitingFor ?? lastProgress(log);
    const detail =
      [created.service && 'a service, which nobody waits for', news].filter(Boolean).join('; ') || undefined;
    if (status === 'FINALIZING' || status === 'LOST') {
      return { ...facts, phase: 'running', detail, owed: 'the record of its end, which has come', next: settle };
    }
    const owed =
      handoff?.status === 'active' ? 'the wake, once the job has ended' : 'the record of its end, once that comes';
    return { ...facts, phase: 'running', detail, owed, next: `lmas ${created.service ? 'cancel' : 'await'} ${name}` };
  }
  if (created.handoff && handoff?.status === 'active' && isLoopHandoff(project, created.handoff)) {
    return {
      ...facts,
      phase: 'ended',
      detail: 'its loop has yet to hear of it',
      owed: 'the wake',
      next: 'lmas loop status',
    };
  }
  if (created.handoff && handoff?.value === 'stranded') {
    const { resumePrompt } = runPaths(log.dir);
    const reopen = reopenCommand(created.handoff);
    const owed = `the wake, which is also in ${resumePrompt}`;
    return {
      ...facts,
      phase: 'waiting',
      detail: `wake ${view.wake}`,
      owed,
      next: reopen ? `cd ${shellWord(created.handoff.directory)} && ${reopen}` : `cat ${shellWord(resumePrompt)}`,
    };
  }
  const detail = [view.reason ?? (exitCode ? `exit code ${exitCode}` : ''), view.wake && `wake ${view.wake}`]
    .filter(Boolean)
    .join('; ');
  if (handoff?.status === 'active') return { ...facts, phase: 'running', detail, owed: 'the wake', next: settle };
  if (isNoticeOwed) return { ...facts, phase: 'running', detail, owed: 'the post to its webhook', next: settle };
  return { ...facts, phase: 'ended', detail: detail || undefined, next: status === 'SUCCEEDED' ? undefined : settle };
}

export function loopWorkStatus(log: LoopLog): WorkStatus {
  const { id, status, file, ms, nodes, detail, question, next } = loopView(log);
  const { endedAt } = log.state;
  const isOver = endedAt !== undefined;
  return {
    id,
    phase: isOver && status !== 'unverified' ? 'ended' : next ? 'waiting' : 'running',
    status: status.toUpperCase(),
    title: `${file}: ${tallyNodes(nodes)}`,
    ms,
    endedAt,
    detail: question && status === 'waiting' ? `${detail}: ${question.text}` : detail,
    owed: log.isFinished ? undefined : isOver ? 'the notice of its end' : 'the nodes that have not finished',
    next: next ? commandInRow(next) : isOver ? `lmas report ${id}` : 'lmas loop status',
  };
}

/** A row does not say what the concern is, so it leads to the status that does, and not straight to accepting it. */
function commandInRow(next: NextStep): string {
  if (next.command !== 'accept') return nextCommand(next, 'terminal');
  return next.loop ? `lmas loop status --loop ${next.loop}` : 'lmas loop status';
}

/** Without `facts`, the files are taken to be as the log last saw them. */
export function reviewWorkStatus(log: ReviewLog, facts: Facts | undefined): WorkStatus {
  const hasOthers = reviewStore(projectOf(log)).unfinishedIds().length > 1;
  const { status, plan, running, next } = viewReview(
    log.state,
    facts,
    hasOthers ? log.state.opening.planFile : undefined,
  );
  const endedAt = next ? undefined : log.updatedAt;
  const loop = runningLoop(log.state) && loopStore(projectOf(log)).open(running ?? '');
  const isAtWork = loop ? loop.isReadable && loopSummary(loop).status === 'running' : running !== undefined;
  return {
    id: log.id,
    phase: !next ? 'ended' : isAtWork ? 'running' : 'waiting',
    status: status.toUpperCase(),
    title: `review of ${plan}`,
    ms: (endedAt ?? Date.now()) - log.state.opening.at,
    endedAt,
    detail: next?.why,
    owed: next && (running ? `the result of ${running}` : next.isUsers ? "the user's decision" : 'its next step'),
    next: next?.command ?? `lmas report ${log.id}`,
  };
}

/** For a log that cannot be acted on. `known` is what could be read of it. */
export function readOnlyWorkStatus({ id, readOnly, exists }: AnyLog, known: WorkStatus | undefined): WorkStatus {
  const facts = {
    id,
    title: known?.title ?? '',
    detail: `lmas does not act on it: ${readOnly?.reason ?? 'it holds no record'}`,
  };
  if (readOnly?.kind === 'damaged') return { ...facts, phase: 'waiting', status: 'DAMAGED', next: 'lmas loop cleanup' };
  if (readOnly?.kind === 'newer')
    return { ...facts, phase: 'waiting', status: 'NEWER_FORMAT', detail: `upgrade lmas: ${readOnly.reason}` };
  if (!readOnly) return { ...facts, phase: 'ended', status: 'EMPTY', next: exists ? 'lmas loop cleanup' : undefined };
  const phase = readOnly.kind === 'remote' && known ? known.phase : 'ended';
  const next = readOnly.kind === 'copied' && known?.owed !== undefined ? 'lmas adopt' : undefined;
  return { ...facts, phase, status: known?.status ?? 'EMPTY', ms: known?.ms, endedAt: known?.endedAt, next };
}
