import { modelName, modelsInUse } from '../../machines/graph/models.ts';
import type { LoopEvent, Notice } from '../../machines/loop/events.ts';
import type { LoopAction } from '../../machines/loop/owed.ts';
import { currentNode, type NodeState } from '../../machines/loop/state.ts';
import type { NodeAction } from '../../machines/node/owed.ts';
import { explain, LmasError } from '../errors.ts';
import { takeSnapshot } from '../git/snapshot.ts';
import { newLogId } from '../log/ids.ts';
import { forgetWebhook, postWebhook, savedWebhook } from '../system/webhook.ts';
import { type DrivenLoop, workTree } from './driver.ts';
import { findFiles, runGate } from './gate.ts';
import { awaitedRuns, jobReport, releaseRuns, resultOf } from './jobs.ts';
import { openSession, pollTurn, stopTurn } from './turns.ts';

const LISTED_MODELS = 8;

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
      return { type: 'gate.started', node: id, run: newLogId('lmas') };
    case 'run-gate':
      return runGate(driven, node);
  }
}

/** A host takes any model's name, and fails only when the turn comes, which could be hours in. */
async function prepare({ log, agents, models: pluginModels }: DrivenLoop): Promise<LoopEvent> {
  const { graph, session } = log.state.opening;
  const models = pluginModels();
  const [speaker, offered] = await Promise.all([agents.speakerOf(session), agents.models()]);
  const known = offered.map(modelName);
  const unknown = modelsInUse(graph, models).filter((model) => !known.includes(modelName(model)));
  if (unknown.length === 0) return { type: 'loop.prepared', speaker, models };
  const siblings = offered.filter(({ provider }) => provider === unknown[0]?.provider).map(modelName);
  const examples = (siblings.length > 0 ? siblings : known).slice(0, LISTED_MODELS);
  throw new LmasError(
    `The host has no model ${unknown.map(modelName).join(' or ')}.`,
    `Correct the graph or the plugin's options. Its models include ${examples.join(', ')}.`,
  );
}

async function tidy({ project, agents, log }: DrivenLoop): Promise<LoopEvent> {
  const { pendingCleanup = {} } = log.state;
  const session = pendingCleanup.session?.session;
  // A session that was deleted needs no stopping.
  const stopped = session === undefined ? undefined : agents.abort(session).then(() => agents.usage(session));
  const usage = await stopped?.catch(() => undefined);
  await releaseRuns(project, pendingCleanup);
  return { type: 'loop.tidied', usage };
}

async function announce({ log, agents, phrase }: DrivenLoop, notice: Notice): Promise<LoopEvent> {
  const { inSession, posted } = phrase(log, notice);
  const webhook = notice === 'restarted' ? undefined : savedWebhook(log.dir);
  // Both are best effort. The status always says the same.
  await Promise.allSettled([
    agents.tell(log.state.opening.session, inSession),
    webhook && postWebhook(log.dir, webhook, posted),
  ]);
  if (notice === 'ended') forgetWebhook(log.dir);
  return { type: 'loop.announced', notice };
}
