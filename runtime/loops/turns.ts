import { chooseModel, modelId, modelName } from '../../machines/graph/models.ts';
import type { LoopEvent } from '../../machines/loop/events.ts';
import { overBudget } from '../../machines/loop/owed.ts';
import { lastSession, type NodeState } from '../../machines/loop/state.ts';
import type { Turn } from '../../machines/node/conversation.ts';
import type { Hold, Interruption, Usage } from '../../machines/node/events.ts';
import { NO_USAGE, subtractUsage } from '../../machines/node/history.ts';
import { readResult, type TurnResult } from '../../machines/node/results.ts';
import { roleOf } from '../../machines/node/view.ts';
import { explain } from '../errors.ts';
import { changesBetween } from '../git/diff.ts';
import { takeSnapshot } from '../git/snapshot.ts';
import { isLive, type PermissionReply, type TurnRef, type TurnState } from '../ports/agent.ts';
import { runStore } from '../runs/store.ts';
import { clip, oneLine } from '../text.ts';
import { type DrivenLoop, sessionOf, workTree } from './driver.ts';
import { jobsOf, markDelivered } from './jobs.ts';
import { composePrompt } from './prompts.ts';

const LONGEST_DETAIL = 500;
const MOST_VOID_PATHS = 10;
/** Such as the nohup.out of `lmas loop run` itself, which grows during every review. */
const LOG_FILE = /\.(log|out|err)$/;

export async function openSession(driven: DrivenLoop, node: NodeState): Promise<LoopEvent | undefined> {
  const { opening, loop } = driven.log.state;
  const { defaultModels } = loop.context;
  if (!defaultModels) return undefined;
  const role = roleOf(node.snapshot);
  const model = chooseModel(role, node.spec, opening.graph, defaultModels.models) ?? defaultModels.speaker.model;
  // A variant belongs to the model that it was chosen for.
  const variant =
    modelName(model) === modelName(defaultModels.speaker.model) ? defaultModels.speaker.variant : undefined;
  const [session, tree] = await Promise.all([
    driven.agents('opencode').open({
      parent: opening.session,
      title: `${node.spec.id}: ${role.replace('_', ' ')}, attempt ${node.attempts.length}`,
      folder: opening.directory,
      model: { profile: defaultModels.speaker.agent, model: modelId(model), variant },
      access: role === 'executor' ? 'write' : 'read',
    }),
    role === 'executor' ? undefined : takeSnapshot(workTree(driven)),
  ]);
  return { type: 'session.opened', node: node.spec.id, role, session: session.id, model, tree };
}

/** Sends the turn's prompt if the host lacks it, and otherwise says what has changed about the turn, if anything. */
export async function pollTurn(driven: DrivenLoop, node: NodeState): Promise<LoopEvent | undefined> {
  const { session, turn, consent } = node.snapshot.context.conversation;
  if (!session || !turn) return undefined;
  const ref = { ...turn, session: sessionOf(driven.log.state, session.id) };
  const seen = await driven.agents('opencode').look(ref);
  const hold = (cause: Hold['cause'], detail: string): LoopEvent | undefined =>
    turn.hold?.detail === detail && !turn.isOrphan
      ? undefined
      : { type: 'turn.held', node: node.spec.id, cause, detail };

  switch (seen.is) {
    case 'unsent':
      await sendPrompt(driven, node, ref);
      return giveDeadline(driven, node, turn);
    case 'working':
      return giveDeadline(driven, node, turn) ?? meterTurn(driven, node);
    case 'retrying':
      return hold('outage', brief(seen.message));
    case 'asking':
      if (consent?.request !== seen.request.text) return hold('permission', seen.request.text);
      await driven.agents('opencode').reply(seen.request, replyOf(consent.text));
      return { type: 'permission.replied', node: node.spec.id };
    default:
      return endOfTurn(driven, node, seen, turn);
  }
}

/** A turn that ended by itself before we could stop it keeps its own result. */
export async function stopTurn(driven: DrivenLoop, node: NodeState): Promise<LoopEvent | undefined> {
  const { session, turn } = node.snapshot.context.conversation;
  if (!session || !turn) return undefined;
  try {
    const seen = await driven.agents('opencode').look({ ...turn, session: sessionOf(driven.log.state, session.id) });
    if (isLive(seen) || seen.is === 'unsent')
      await driven.agents('opencode').abort(sessionOf(driven.log.state, session.id));
    return await endOfTurn(driven, node, seen, turn);
  } catch (error) {
    // As when the user has deleted the session. The turn must end in the log all the same, or no pause could finish.
    const usage = lastSession(node)?.usage ?? NO_USAGE;
    const interruption = { cause: 'error', detail: brief(explain(error)), wasSent: false } as const;
    return { type: 'turn.interrupted', node: node.spec.id, usage, jobs: [], ...interruption };
  }
}

async function sendPrompt(driven: DrivenLoop, node: NodeState, turn: TurnRef): Promise<void> {
  const { cue } = node.snapshot.context.conversation;
  for (const { run } of cue.say === 'wake' ? cue.results : []) {
    await markDelivered(runStore(driven.project).open(run), driven.liveness.token);
  }
  await driven.agents('opencode').send(turn, await composePrompt(driven.log.state, node, workTree(driven)));
}

function giveDeadline({ log }: DrivenLoop, node: NodeState, turn: Turn): LoopEvent | undefined {
  if (turn.deadline !== undefined) return undefined;
  const deadline = Date.now() + log.state.opening.graph.policy.subagentTimeoutMs;
  return { type: 'turn.continued', node: node.spec.id, deadline };
}

/** One turn can take hundreds of steps, so a budget is not left until its end. */
async function meterTurn({ log, agents }: DrivenLoop, node: NodeState): Promise<LoopEvent | undefined> {
  const role = lastSession(node);
  const { maxTokens, maxCostUsd } = log.state.opening.graph.policy;
  if (!role || (maxTokens ?? maxCostUsd) === undefined) return undefined;
  const usage = await agents('opencode').usage(sessionOf(log.state, role.session));
  const isOver = overBudget(log.state, subtractUsage(usage, role.usage)) !== undefined;
  return isOver ? { type: 'turn.metered', node: node.spec.id, usage } : undefined;
}

async function endOfTurn(driven: DrivenLoop, node: NodeState, seen: TurnState, turn: Turn): Promise<LoopEvent> {
  const facts = await factsOf(driven, node);
  if (seen.is === 'answered') return { type: 'turn.ended', ...facts, result: await resultOf(driven, node, seen.texts) };
  // A command outlives a host that was killed, and must not work on beside the next turn.
  if (seen.is === 'cut' || turn.isOrphan)
    await driven.agents('opencode').abort(sessionOf(driven.log.state, lastSession(node)?.session ?? ''));
  if (turn.stopping === 'deadline' && ['working', 'aborted', 'cut'].includes(seen.is)) {
    return { type: 'turn.ended', ...facts, result: { kind: 'late' } };
  }
  const wasSent = seen.is === 'failed' ? !seen.isUnsent : seen.is !== 'unsent';
  return { type: 'turn.interrupted', ...facts, ...interruptionOf(seen, turn), wasSent };
}

async function factsOf(driven: DrivenLoop, node: NodeState): Promise<{ node: string; usage: Usage; jobs: string[] }> {
  const session = lastSession(node)?.session ?? '';
  // A job stays open until its wake is sent, so one whose wake is still to be sent must not put the node back to sleep.
  const known = new Set(node.attempts.at(-1)?.jobs.map(({ run }) => run));
  const jobs = jobsOf(driven.project, session).filter((run) => !known.has(run));
  return {
    node: node.spec.id,
    usage: await driven.agents('opencode').usage(sessionOf(driven.log.state, session)),
    jobs,
  };
}

async function resultOf(driven: DrivenLoop, { snapshot, spec }: NodeState, texts: string[]): Promise<TurnResult> {
  const before = snapshot.context.conversation.session?.tree;
  const tree = workTree(driven);
  const changes = before === undefined ? [] : changesBetween(tree, before, await takeSnapshot(tree));
  const paths = changes.map(({ path }) => path).filter((path) => !LOG_FILE.test(path));
  if (paths.length > 0) return { kind: 'void', paths: paths.slice(0, MOST_VOID_PATHS) };
  return readResult(roleOf(snapshot), texts, spec.gate.checklist);
}

function interruptionOf(seen: TurnState, { stopping, isOrphan, retried }: Turn): Interruption {
  if (seen.is === 'failed') {
    const detail = brief(seen.message);
    // An overload that is reported inside a stream has no status. That the host retried it says what it is.
    return { cause: seen.cause === 'outage' || detail === retried ? 'outage' : 'error', detail };
  }
  if (stopping === 'pause') return { cause: 'pause' };
  return { cause: seen.is === 'aborted' && !isOrphan ? 'user' : 'restart' };
}

/** Only a plain yes allows. Anything else refuses, and the agent is told those words. */
function replyOf(text: string): PermissionReply {
  const word = text.toLowerCase().replace(/[.!]$/, '');
  if (word === 'always') return { decision: 'always' };
  if (['y', 'yes', 'ok', 'allow', 'once'].includes(word)) return { decision: 'once' };
  return { decision: 'reject', message: text };
}

function brief(message: string): string {
  return clip(oneLine(message), LONGEST_DETAIL);
}
