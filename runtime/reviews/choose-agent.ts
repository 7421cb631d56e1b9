import type { AgentName } from '../../machines/graph/graph.ts';
import { type Assignment, builders, inspectionsOf } from '../../machines/review/authorship.ts';
import type { ModelChoice } from '../../machines/review/events.ts';
import { agentOf, authorization, lastCompleted, ofKind, type Round } from '../../machines/review/history.ts';
import { LmasError } from '../errors.ts';
import type { ReviewCommand } from './command.ts';
import type { AvailableAgents } from './ports.ts';

export type AgentChoice = ModelChoice & { agent: AgentName };
export type AgentOptions = ModelChoice & { agent?: AgentName };

export const AGENT_TITLES: Record<AgentName, string> = { opencode: 'OpenCode', claude: 'Claude Code', codex: 'Codex' };

/** What was asked for, or else what the round `last` used: neither an agent nor a model changes unasked. */
export function chooseAgent({ installed }: AvailableAgents, asked: AgentOptions, last: Round | undefined): AgentChoice {
  const agent = asked.agent ?? (last ? agentOf(last) : installed[0]);
  if (!agent) throw new LmasError('There is no `opencode`, `claude` or `codex` on PATH.', 'Install one of them.');
  const before: ModelChoice = last && agentOf(last) === agent ? last.start : {};
  const model = asked.model ?? before.model;
  if (asked.variant && !model) throw new LmasError('A variant needs a model.', 'Add --model too.');
  return { agent, model, variant: asked.variant ?? (model === before.model ? before.variant : undefined) };
}

/** The agent that the user authorized. A loop's work is fixed by the agent that began it, unless another is named. */
export function chooseBuilder(
  command: ReviewCommand,
  asked: AgentName | undefined,
  last: Round | undefined,
): AgentName | undefined {
  const builder = authorization(command.review)?.builder;
  const named = asked ?? (last && agentOf(last));
  if (builder === 'loop') return named ?? builders(command.review)[0];
  if (builder === 'claude' && !named) {
    throw new LmasError(
      'Claude is the builder, so there is nothing to delegate.',
      `Build, then run \`${command.line('proof')}\`. Or have a new Claude Code session build, with --agent claude.`,
    );
  }
  if (named === undefined || named === builder) return builder;
  throw new LmasError(`The user authorized a build by ${builder}, not ${named}.`, 'Leave --agent out.');
}

/** An agent that wrote none of the code: the last inspector, else the plan's reviewer, else any. `last` has its model. */
export function chooseInspector(
  command: ReviewCommand,
  { installed }: AvailableAgents,
  owed: Assignment,
  asked: AgentName | undefined,
): { agent: AgentName; last: Round | undefined } {
  const { entries } = command.review;
  const earlier = [lastCompleted(inspectionsOf(entries, owed)), lastCompleted(ofKind(entries, 'plan'))].filter(
    (round) => round !== undefined,
  );
  const candidates = asked
    ? [asked]
    : [...earlier.map(agentOf).filter((name) => installed.includes(name)), ...installed];
  const agent = candidates.find((name) => !owed.authors.includes(name));
  if (agent) return { agent, last: earlier.find((round) => agentOf(round) === agent) };
  const authors = owed.authors.map((name) => AGENT_TITLES[name]).join(' and ') || 'Nobody';
  throw new LmasError(
    `${authors} wrote this code, and no agent grades its own work.`,
    asked
      ? 'Name another with --agent, or leave it out.'
      : `Install another agent. Or the user can do without: \`${command.line('accept --uninspected')}\`.`,
  );
}

/** Looking a model up takes seconds, so that is not done for the default or for one that has already answered. */
export async function checkAgent(
  { agents, installed }: AvailableAgents,
  { agent, model, variant }: AgentChoice,
  last: Round | undefined,
): Promise<void> {
  if (!installed.includes(agent)) {
    throw new LmasError(
      `There is no \`${agent}\` on PATH.`,
      `Install ${AGENT_TITLES[agent]}, or name another with --agent.`,
    );
  }
  const hasAnswered = last && agentOf(last) === agent && last.start.model === model && last.start.variant === variant;
  if (model && !hasAnswered) await agents(agent).check({ model, variant });
}
