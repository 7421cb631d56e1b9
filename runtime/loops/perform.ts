import { modelId, modelsInUse } from '../../machines/graph/models.ts';
import type { LoopEvent, Notice } from '../../machines/loop/events.ts';
import type { LoopAction } from '../../machines/loop/owed.ts';
import { currentNode, type NodeState } from '../../machines/loop/state.ts';
import type { NodeAction } from '../../machines/node/owed.ts';
import { explain } from '../errors.ts';
import { takeSnapshot } from '../git/snapshot.ts';
import { forgetWebhook, postWebhook, savedWebhook } from '../system/webhook.ts';
import { type DrivenLoop, sessionOf, workTree } from './driver.ts';
import { findFiles, runGate } from './gate.ts';
import { awaitedRuns, jobReport, releaseRuns, resultOf } from './jobs.ts';
import { openSession, pollTurn, stopTurn } from './turns.ts';

/** Does one thing that a loop is owed, and returns the event that records it, if there is one yet. */
export async function perform(driven: DrivenLoop, action: LoopAction): Promise<LoopEvent | undefined> {
  switch (action.do) {
    case 'prepare':
      return prepare(driven).catch((error: unknown): LoopEvent => ({ type: 'loop.cancelled', reason: explain(error) }));
    case 'tidy':
      return tidy(driven);
    case 'announce':
      return announce(driven, action.notice);
    default: {
      const node = currentNode(driven.log.state);
      return node && performForNode(driven, node, action);
    }
  }
}

async function performForNode(driven: DrivenLoop, node: NodeState, action: NodeAction): Promise<LoopEvent | undefined> {
  const { id } = node.spec;
  switch (action.do) {
    case 'begin':
      return {
        type: 'attempt.started',
        node: id,
        base: node.unreviewedSince ?? (await takeSnapshot(workTree(driven))),
      };
    case 'open':
      return openSession(driven, node);
    case 'attend':
      return pollTurn(driven, node);
    case 'stop':
      return stopTurn(driven, node);
    case 'await-jobs': {
      const jobs = awaitedRuns(driven.project, driven.log.state);
      const results = await Promise.all(jobs.map((job) => resultOf(job, jobReport)));
      return results.every((result) => result !== undefined) ? { type: 'node.woken', node: id, results } : undefined;
    }
    case 'find-files':
      return findFiles(driven, node);
    case 'name-gate':
      return { type: 'gate.started', node: id, run: driven.project.world.clock.newLogId('lmas') };
    case 'run-gate':
      return runGate(driven, node);
  }
}

async function prepare({ log, agents, parent }: DrivenLoop): Promise<LoopEvent> {
  const { graph, session } = log.state.opening;
  const models = parent?.models() ?? {};
  const speaker = (await parent?.defaultsOf(session)) ?? { agent: '', model: {} };
  for (const model of modelsInUse(graph, models)) await agents('opencode').check({ model: modelId(model) });
  return { type: 'loop.prepared', speaker, models };
}

async function tidy({ project, agents, log }: DrivenLoop): Promise<LoopEvent> {
  const { pendingCleanup = {} } = log.state;
  const session = pendingCleanup.session && sessionOf(log.state, pendingCleanup.session.session);
  // A session that was deleted needs no stopping.
  const stopped =
    session === undefined
      ? undefined
      : agents('opencode')
          .abort(session)
          .then(() => agents('opencode').usage(session));
  const usage = await stopped?.catch(() => undefined);
  await releaseRuns(project, pendingCleanup);
  return { type: 'loop.tidied', usage };
}

async function announce({ log, parent, phrase }: DrivenLoop, notice: Notice): Promise<LoopEvent> {
  const { inSession, posted } = phrase(log, notice);
  const webhook = notice === 'restarted' ? undefined : savedWebhook(log.dir);
  // Both are best effort. The status always says the same.
  await Promise.allSettled([
    parent?.tell(log.state.opening.session, inSession),
    webhook && postWebhook(log.dir, webhook, posted),
  ]);
  if (notice === 'ended') forgetWebhook(log.dir);
  return { type: 'loop.announced', notice };
}
