import { owedInspection } from '../../machines/review/chain.ts';
import type { Step } from '../../machines/review/history.ts';
import { whyNotInspect, whyNotReach } from '../../machines/review/rules.ts';
import { checkAgent, chooseAgent, chooseInspector } from './choose-agent.ts';
import type { ReviewCommand } from './command.ts';
import { otherBuilders } from './other-builders.ts';
import type { AvailableAgents } from './ports.ts';
import { launch, newRun, prepare, type StepOptions } from './steps.ts';

// Apart from the other steps, so that they start without loading what reads loops.

export async function startInspection(
  command: ReviewCommand,
  agents: AvailableAgents,
  options: StepOptions,
): Promise<Step> {
  const { plan, facts, feedback, unseen } = await prepare(command, 'inspection', options);
  if (unseen) return unseen;
  command.throwIfRefused(facts, whyNotReach(command.review, facts, 'inspection'));
  const owed = owedInspection(command.review, facts);
  if (!owed) return command.refuse(facts, { what: 'This code has already passed inspection.' });
  command.throwIfRefused(facts, whyNotInspect(command.review, facts, owed, feedback.answers));
  const others = await otherBuilders(command.open(), facts);
  const authors = [...new Set([...owed.authors, ...others])];
  const { agent, last } = chooseInspector(command, agents, { ...owed, authors }, options.agent);
  const { model, variant } = chooseAgent(agents, { ...options, agent }, last);
  await checkAgent(agents, { agent, model, variant }, last);
  return launch(command, plan, {
    type: 'inspection.started',
    ...newRun(command, plan, options),
    inspector: agent,
    model,
    variant,
    ...feedback,
    isPartial: owed.isPartial,
    since: owed.since,
    tree: facts.tree,
  });
}
