import { modelFault, modelId, modelName } from '../../machines/graph/models.ts';
import type { LoopEvent, Preparation } from '../../machines/loop/events.ts';
import { modelsOf } from '../../machines/loop/models.ts';
import { wantsWorktrees } from '../../machines/loop/schedule.ts';
import { LmasError } from '../errors.ts';
import type { DrivenLoop } from './driver.ts';
import { upgradedTemplates } from './templates.ts';

/** Finds every agent and model before any work depends on it. A refusal ends a new loop, and pauses an amended one. */
export async function prepare(driven: DrivenLoop): Promise<LoopEvent | undefined> {
  const { state } = driven.log;
  const { opening } = state;
  try {
    const preparation = await findModels(driven);
    const whyInPlace = wantsWorktrees(state) ? await driven.workspaces.whyNotIsolated() : undefined;
    // A graph that was amended meanwhile has yet to be looked at.
    return state.opening.graph === opening.graph ? { type: 'loop.prepared', ...preparation, whyInPlace } : undefined;
  } catch (error) {
    if (!(error instanceof LmasError)) throw error;
    const reason = error.message;
    return state.preparation ? { type: 'loop.paused', cause: 'error', reason } : { type: 'loop.cancelled', reason };
  }
}

/** Notes the project as the loop finds it, so that work of the user's that a node takes away can be told and brought back. */
export async function baseline({ log, workspaces, examiner }: DrivenLoop): Promise<LoopEvent> {
  await workspaces.project.keepIgnored();
  const start = await examiner.checkpoint(workspaces.project);
  return { type: 'loop.baselined', start, templates: upgradedTemplates(log.state.opening.templates) };
}

async function findModels({ log, agents, parent }: DrivenLoop): Promise<Preparation> {
  const { opening } = log.state;
  const { maxCostUsd, maxTokens } = opening.graph.policy;
  const speaker = opening.session === undefined ? undefined : await parent?.defaultsOf(opening.session);
  const preparation = { speaker, models: parent?.models() ?? {} };
  const reviewers = modelsOf({ opening, preparation }, (role) => role.endsWith('review')).map(modelName);
  const checks = modelsOf({ opening, preparation }).map(async (model) => {
    const fault = modelFault(model, model.agent);
    if (fault) throw new LmasError(fault.what, fault.fix);
    const { isPriced } = await agents(model.agent).check(
      { model: modelId(model) },
      { reviews: reviewers.includes(modelName(model)) },
    );
    if (isPriced || maxCostUsd === undefined || maxTokens !== undefined) return;
    throw new LmasError(
      `max_cost_usd cannot be kept, since ${modelName(model)} has no known price.`,
      'Set max_tokens too, or choose a model that has a price.',
    );
  });
  await Promise.all(checks);
  return preparation;
}
