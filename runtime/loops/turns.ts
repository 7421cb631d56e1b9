import { isDeepStrictEqual } from 'node:util';
import { modelId } from '../../machines/graph/models.ts';
import type { LoopEvent } from '../../machines/loop/events.ts';
import { modelOf } from '../../machines/loop/models.ts';
import { overBudget } from '../../machines/loop/owed.ts';
import type { NodeState } from '../../machines/loop/state.ts';
import { unrecordedUsage } from '../../machines/loop/view.ts';
import type { Turn } from '../../machines/node/conversation.ts';
import type { Hold, StopCause } from '../../machines/node/events.ts';
import { countAttempts } from '../../machines/node/history.ts';
import { roleOf } from '../../machines/node/view.ts';
import { whyStuck } from '../agents/stuck.ts';
import { LmasError } from '../errors.ts';
import type { Progress, TurnRef, TurnState } from '../ports/agent.ts';
import { runStore } from '../runs/store.ts';
import { writeActivity } from './activity.ts';
import { type DrivenLoop, sessionOf } from './driver.ts';
import { markDelivered } from './jobs.ts';
import { replyOf } from './permission.ts';
import { composePrompt } from './prompts.ts';
import { brief, endOfTurn } from './turn-end.ts';

const LONGEST_SILENCE_MS = 600_000;
/** At a turn's deadline, a provider that has been silent for this long, or for half of the turn, is to blame. */
const SILENCE_MS = 120_000;

export async function openSession(
  { log, agents }: DrivenLoop,
  { spec, snapshot, attempts, work }: NodeState,
): Promise<LoopEvent> {
  const { opening, preparation } = log.state;
  const role = roleOf(snapshot);
  const { agent, ...model } = modelOf(log.state, spec, role);
  const speaker = agent === 'opencode' ? preparation?.speaker : undefined;
  // A variant belongs to the model that it was chosen for.
  const variant = speaker && modelId(model) === modelId(speaker.model) ? speaker.variant : undefined;
  try {
    const { id, folder } = await agents(agent).open({
      folder: work?.worktree?.folder ?? opening.directory,
      title: `${spec.id}: ${role.replace('_', ' ')}, attempt ${countAttempts(attempts)}`,
      model: { model: modelId(model), variant, profile: speaker?.agent },
      access: role === 'executor' ? 'write' : 'read',
      parent: agent === 'opencode' ? opening.session : undefined,
    });
    const tree = role === 'executor' ? undefined : work?.last.tree;
    return { type: 'session.opened', node: spec.id, role, agent, session: id, folder, model, tree };
  } catch (error) {
    if (!(error instanceof LmasError)) throw error;
    return { type: 'loop.paused', cause: 'error', reason: error.message, node: spec.id };
  }
}

/** Sends the turn's prompt if the agent lacks it, and otherwise says what has changed about the turn, if anything. */
export async function pollTurn(driven: DrivenLoop, node: NodeState): Promise<LoopEvent | undefined> {
  const { consent } = node.snapshot.context.conversation;
  const turn = turnOf(driven, node);
  if (!turn) return undefined;
  const agent = driven.agents(turn.session.agent);
  // Read first: if the machine sleeps during the look, the deadline has yet to be moved.
  const now = driven.log.world.clock.now();
  const seen = await agent.look(turn);
  const hold = (cause: Hold['cause'], detail: string): LoopEvent | undefined =>
    turn.hold?.detail === detail && !turn.isOrphan
      ? undefined
      : { type: 'turn.held', node: node.spec.id, cause, detail };

  switch (seen.is) {
    case 'unsent':
      if (isLate(turn, now)) return { type: 'turn.stopping', node: node.spec.id, cause: 'deadline' };
      await sendPrompt(driven, node, turn);
      return giveDeadline(driven, node, turn);
    case 'working': {
      const cause = whyStop(driven, seen, turn, now);
      if (cause) return { type: 'turn.stopping', node: node.spec.id, cause };
      return giveDeadline(driven, node, turn) ?? noteProgress(driven, node, turn, seen);
    }
    case 'retrying':
      return hold('outage', brief(seen.message));
    case 'asking':
      if (consent?.request !== seen.request.text) return hold('permission', seen.request.text);
      await agent.reply(seen.request, replyOf(consent.text));
      return { type: 'permission.replied', node: node.spec.id };
    default:
      // A command outlives a host that was killed, and must not work on beside the next turn.
      if (seen.is === 'cut' || (turn.isOrphan && seen.is !== 'answered')) await agent.abort(turn.session);
      return endOfTurn(driven, node, seen, turn);
  }
}

/** The stop stays owed until the agent has stopped. A turn that ended by itself before that keeps its own result. */
export async function stopTurn(driven: DrivenLoop, node: NodeState): Promise<LoopEvent | undefined> {
  const turn = turnOf(driven, node);
  if (!turn) return undefined;
  const agent = driven.agents(turn.session.agent);
  const look = (): Promise<TurnState | undefined> => agent.look(turn).catch(() => undefined);
  const seen = await look();
  if (seen?.is !== 'answered') await agent.abort(turn.session);
  // The program has taken the abort, so a session that still cannot be read was deleted. Its turn must end all the same.
  return endOfTurn(driven, node, seen ?? (await look()) ?? { is: 'cut' }, turn);
}

function turnOf({ log }: DrivenLoop, { snapshot }: NodeState): (Turn & TurnRef) | undefined {
  const { session, turn } = snapshot.context.conversation;
  return session && turn && { ...turn, session: sessionOf(log.state, session) };
}

async function sendPrompt(driven: DrivenLoop, node: NodeState, turn: TurnRef): Promise<void> {
  const { next } = node.snapshot.context.conversation;
  const prompt = await composePrompt(driven, node, turn.session);
  for (const { run } of next.say === 'wake' ? next.results : []) {
    await markDelivered(runStore(driven.project).open(run), driven.liveness.token);
  }
  await driven.agents(turn.session.agent).send(turn, prompt);
}

function giveDeadline({ log }: DrivenLoop, node: NodeState, turn: Turn): LoopEvent | undefined {
  if (turn.deadline !== undefined) return undefined;
  const deadline = log.world.clock.now() + log.state.opening.graph.policy.subagentTimeoutMs;
  return { type: 'turn.continued', node: node.spec.id, deadline };
}

function whyStop({ log }: DrivenLoop, progress: Progress, turn: Turn, now: number): StopCause | undefined {
  const stuck = whyStuck(progress);
  if (stuck) return stuck;
  const silence = silenceOf(progress, turn, now);
  if (!isLate(turn, now)) return silence >= LONGEST_SILENCE_MS ? 'silent' : undefined;
  return silence >= Math.min(SILENCE_MS, log.state.opening.graph.policy.subagentTimeoutMs / 2) ? 'silent' : 'deadline';
}

function isLate({ deadline = Infinity }: Turn, now: number): boolean {
  return now >= deadline;
}

/** How long the turn has waited for its provider with no sign from it. */
function silenceOf({ isWaitingForModel, activeAt = 0 }: Progress, { startedAt }: Turn, now: number): number {
  return isWaitingForModel ? now - Math.max(activeAt, startedAt) : 0;
}

/** One turn can take hundreds of steps, so neither the status nor a budget waits for its end. */
async function noteProgress(
  { log, agents, activity }: DrivenLoop,
  node: NodeState,
  { session }: TurnRef,
  { doing, emptySteps, isWaitingForModel }: Progress,
): Promise<LoopEvent | undefined> {
  const { tokens, outage } = node.snapshot.context.conversation;
  const usage = await agents(session.agent).usage(session);
  const latest = { doing: doing && brief(doing), isWaitingForModel, usage };
  if (!isDeepStrictEqual(activity.get(session.id), latest)) writeActivity(log, activity.set(session.id, latest));
  const isOver = overBudget(log.state, unrecordedUsage(log.state, activity)) !== undefined;
  // More tokens also show that an outage is over, which other nodes wait for.
  return usage.tokens > tokens && (isOver || (outage && !emptySteps))
    ? { type: 'turn.metered', node: node.spec.id, usage }
    : undefined;
}
