import { type Dated, step } from '../log-definition.ts';
import { type NodeContext, runningGate } from '../node/context.ts';
import type { EventOf, NodeEvent, Skip, Usage } from '../node/events.ts';
import { addUsage, type RoleSession, remember, sessionIn, subtractUsage } from '../node/history.ts';
import { type NodeSnapshot, nodeMachine } from '../node/machine.ts';
import { questionOf, statusOf } from '../node/view.ts';
import type { Work } from '../node/work.ts';
import { type LoopState, NEW_NODE, type NodeState, nodeOf, type PendingCleanup } from './state.ts';

export function applyToNode(state: LoopState, event: Dated<NodeEvent>): void {
  const node = nodeOf(state, event.node);
  const { context } = node.snapshot;
  const worktree = node.work?.worktree;
  const askedBefore = questionOf(node.snapshot)?.text;
  if (event.type !== 'node.skipped') node.lastStep = ++state.steps;
  remember(node.attempts, event, context);
  if ('usage' in event) meter(state, sessionIn(node.attempts, context.conversation), event.usage);
  keepWork(state, node, context, event);
  place(state, node, step(nodeMachine, node.snapshot, event));
  oweCleanup(state, node, { ...context, worktree }, event);

  const asked = questionOf(node.snapshot)?.text;
  if (asked !== undefined && asked !== askedBefore) state.notice = 'waiting';
  if (event.type === 'node.quiet') state.notice ??= 'quiet';
  // One notice stands for all the nodes that the user's git command holds up.
  const isHeld = event.type === 'node.held' && event.operation !== undefined;
  if (isHeld && [...state.active].every((other) => other === node || !other.snapshot.context.heldBy))
    state.notice ??= 'held';
  withdrawQuestion(state);
}

/** Gives a node a new machine, whatever it was doing. */
export function reset(state: LoopState, node: NodeState, skip?: Skip): void {
  if (state.active.has(node)) drop(state, node);
  // Its work may stay in the tree, so what the final check found in it has to be looked for again.
  if (node.finalConcerns.length > 0) state.final = 'due';
  node.finalConcerns = [];
  node.whyUnchecked = undefined;
  node.keeps = undefined;
  place(
    state,
    node,
    skip ? step(nodeMachine, NEW_NODE, { type: 'node.skipped', node: node.spec.id, at: 0, ...skip }) : NEW_NODE,
  );
}

/** Takes a node off its work, and notes what has to be stopped. */
export function drop(state: LoopState, node: NodeState): void {
  state.cleanups.push(leftBehind(node));
  state.active.delete(node);
  withdrawQuestion(state);
}

/** All that a node at work has going. */
export function leftBehind(node: NodeState): PendingCleanup {
  const { value, context } = node.snapshot;
  const sessions = [context.conversation, context.executor].flatMap((each) => sessionIn(node.attempts, each) ?? []);
  return {
    node,
    sessions: [...new Set(sessions)],
    runs: [runningGate(context)?.run, context.setup?.run].flatMap((run) => run ?? []),
    folder: node.work?.worktree?.folder,
    landing: value === 'landing' ? node.landing : undefined,
    releases: node.work?.worktree?.key,
  };
}

/** A host gives each session's running total, so a turn that is recorded late or twice is still counted once. */
export function meter(state: LoopState, session: RoleSession | undefined, total: Usage): void {
  if (!session) return;
  state.usage = addUsage(state.usage, subtractUsage(total, session.usage));
  session.usage = total;
}

function place(state: LoopState, node: NodeState, snapshot: NodeSnapshot): void {
  const status = statusOf(snapshot);
  node.snapshot = snapshot;
  state.frontier.set(node.spec.id, status);
  if (status === 'WIP') state.active.add(node);
  else state.active.delete(node);
}

function withdrawQuestion(state: LoopState): void {
  if (state.notice === 'waiting' && ![...state.active].some(({ snapshot }) => questionOf(snapshot)))
    state.notice = undefined;
}

function keepWork(state: LoopState, node: NodeState, { conversation }: NodeContext, event: NodeEvent): void {
  const { work, evidence } = node;
  switch (event.type) {
    case 'attempt.started':
      state.final = 'due';
      node.keeps = undefined;
      // Format 1 has one snapshot for each node, and all that changes until the node ends is its own.
      if (event.base !== undefined)
        node.work = { base: { tree: event.base }, last: { tree: event.base }, isBusy: true };
      break;
    case 'turn.started':
      if (conversation.session?.role !== 'executor') break;
      if (work) node.work = { ...work, isBusy: true };
      // The user accepted the work as it was, and a new change to the same file would read as the same concern.
      node.accepted = [];
      break;
    case 'work.examined':
      keepExamined(node, event);
      break;
    case 'gate.started':
      if (work && !event.isSwapped)
        node.evidence = { tree: work.last.tree, ms: 0, hasServices: work.hasServices ?? false };
      break;
    case 'gate.ended':
      if (evidence) evidence.ms = Math.max(evidence.ms, event.ms ?? 0);
      break;
    case 'landing.started':
      state.writes += 1;
      node.landing = `landing-${state.writes}`;
      break;
    case 'landing.merged':
      node.work = event.work;
      break;
    case 'node.passed':
    case 'node.failed':
      if (!work) break;
      // Without `rest` the work is format 1's, which ends with the tree that its last reviewer saw.
      if (work.last.rest === undefined)
        node.work = { ...work, last: { tree: conversation.session?.tree ?? work.last.tree }, isBusy: false };
      else if (event.type === 'node.passed') node.work = { ...work, isBusy: false, worktree: undefined };
      break;
  }
}

function keepExamined(node: NodeState, { work, findings, moved }: EventOf<'work.examined'>): void {
  const { evidence, snapshot } = node;
  // Files that a gate only added are its output, so its result holds for the tree that has them.
  const isSameTree = moved === undefined || (moved === 'added' && snapshot.context.since.gate);
  if (evidence && evidence.tree === node.work?.last.tree && isSameTree) evidence.tree = work.last.tree;
  node.work = work;
  node.findings = findings ?? node.findings;
}

/** `conversation`, `swapped` and `worktree` are as they were before the event. */
function oweCleanup(
  state: LoopState,
  node: NodeState,
  { conversation, swapped, worktree }: Pick<NodeContext, 'conversation' | 'swapped'> & Pick<Work, 'worktree'>,
  event: NodeEvent,
): void {
  if (event.type === 'gate.dropped' && swapped) {
    state.cleanups.push({ node, sessions: [], runs: [swapped.run], folder: worktree?.folder });
  }
  const isFinished = node.snapshot.status === 'done';
  if (!isFinished && event.type !== 'attempt.failed') return;
  const executors = node.attempts.at(-1)?.sessions.filter(({ role }) => role === 'executor') ?? [];
  // A session that has outgrown its model is never told of its jobs, so their wakes have to be given up.
  const hasUntoldJobs = conversation.next.say === 'wake' && conversation.interruption?.cause === 'overflow';
  const sessions = node.work?.hasServices || hasUntoldJobs ? executors : [];
  const releases = isFinished ? worktree?.key : undefined;
  const commits = event.type === 'node.passed' && state.opening.graph.policy.commit;
  if (sessions.length > 0 || releases || commits) state.cleanups.push({ node, sessions, runs: [], releases, commits });
}
