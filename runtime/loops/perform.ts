import type { LoopEvent, Notice } from '../../machines/loop/events.ts';
import type { LoopAction } from '../../machines/loop/owed.ts';
import { type NodeState, nodeOf } from '../../machines/loop/state.ts';
import type { NodeAction } from '../../machines/node/owed.ts';
import { forgetWebhook, postWebhook, savedWebhook } from '../runs/webhook.ts';
import type { DrivenLoop } from './driver.ts';
import { examineNode } from './examine.ts';
import { nameFinalRun, planFinalCheck, runFinal } from './final-check.ts';
import { findFiles, nameGate, runGate, setUp } from './gate.ts';
import { awaitJobs } from './jobs.ts';
import { land, merge, refreshed } from './landing.ts';
import { baseline, prepare } from './prepare.ts';
import { tidy } from './tidy.ts';
import { openSession, pollTurn, stopTurn } from './turns.ts';
import { finishUndo } from './undo.ts';
import { afterUsersGit } from './users-git.ts';

/** Does one thing that a loop is owed, and returns the event that records it, if there is one yet. */
export async function perform(driven: DrivenLoop, action: LoopAction): Promise<LoopEvent | undefined> {
  switch (action.do) {
    case 'prepare':
      return prepare(driven);
    case 'baseline':
      return baseline(driven);
    case 'tidy':
      return tidy(driven, action.node, driven.agents);
    case 'announce':
      return announce(driven, action.notice);
    case 'plan-final':
      return planFinalCheck(driven);
    case 'name-final':
      return nameFinalRun(driven);
    case 'run-final':
      return runFinal(driven);
    case 'finish-undo':
      return void (await finishUndo(driven));
    default:
      return performForNode(driven, nodeOf(driven.log.state, action.node), action);
  }
}

async function performForNode(driven: DrivenLoop, node: NodeState, action: NodeAction): Promise<LoopEvent | undefined> {
  switch (action.do) {
    case 'examine': {
      const { isIsolated, since } = node.snapshot.context;
      const takesUsersTree = isIsolated && (!node.work?.worktree || (since.help && !node.work.isBusy));
      if (!takesUsersTree) return examineNode(driven, node);
      return afterUsersGit(driven, node, async () => examineNode(driven, await refreshed(driven, node)));
    }
    case 'set-up':
      return setUp(driven, node);
    case 'open':
      return openSession(driven, node);
    case 'poll':
      return pollTurn(driven, node);
    case 'stop':
      return stopTurn(driven, node);
    case 'await-jobs':
      return awaitJobs(driven, node);
    case 'find-files':
      return findFiles(driven, node);
    case 'name-gate':
      return nameGate(driven, node, action.isSwapped);
    case 'run-gate':
      return runGate(driven, node);
    case 'land':
      return afterUsersGit(driven, node, () => land(driven, node));
    case 'merge':
      return merge(driven, node);
  }
}

async function announce({ log, parent, phrase, workspaces }: DrivenLoop, notice: Notice): Promise<LoopEvent> {
  const { opening, loop } = log.state;
  const { inSession, posted } = phrase(log, notice);
  const webhook = notice === 'restarted' ? undefined : savedWebhook(log);
  const hasLandedAll = loop.value === 'completed' && ![...log.state.nodes.values()].some(({ work }) => work?.worktree);
  // All are best effort. The status always says the same, and cleanup removes the worktrees too.
  await Promise.allSettled([
    opening.session !== undefined && parent?.tell(opening.session, inSession),
    webhook && postWebhook(log, webhook, posted),
    hasLandedAll && workspaces.removeAll(),
  ]);
  if (notice === 'ended') forgetWebhook(log);
  return { type: 'loop.announced', notice };
}
