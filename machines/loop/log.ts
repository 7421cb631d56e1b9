import { canTake, type Dated, type LogDefinition, step } from '../log-definition.ts';
import type { NodeEvent, Usage } from '../node/events.ts';
import { addUsage, type RoleSession, remember, subtractUsage } from '../node/history.ts';
import { type NodeSnapshot, nodeMachine } from '../node/machine.ts';
import { phaseOf, questionOf, statusOf } from '../node/view.ts';
import { isLoopOwn, LoopEvent, type LoopOwnEvent, LoopStarted } from './events.ts';
import { loopMachine } from './machine.ts';
import {
  currentNode,
  isOpen,
  type LoopState,
  lastSession,
  NEW_NODE,
  type NodeState,
  nodeOf,
  openLoop,
} from './state.ts';

/** A loop's log drives the loop's machine, and one node machine for each node of its graph. */
export const loopDefinition: LogDefinition<LoopStarted, LoopEvent, LoopState> = {
  kind: 'loop',
  formatOf: () => 2,
  Opening: LoopStarted,
  Event: LoopEvent,
  open: openLoop,

  accepts: (state, event) => (isLoopOwn(event) ? loopAccepts(state, event) : nodeAccepts(state, event)),

  apply(state, event): LoopState {
    if (isLoopOwn(event)) applyToLoop(state, event);
    else applyToNode(state, event);
    return state;
  },

  describe({ loop, nodes }, event): string {
    const node = event && 'node' in event ? nodes.get(event.node) : undefined;
    return node ? `${node.spec.id}: ${phaseOf(node.snapshot)}` : loop.value;
  },

  isFinished: (state) => !isOpen(state) && !state.pendingCleanup && !state.notice,
};

function loopAccepts(state: LoopState, event: Dated<LoopOwnEvent>): boolean {
  switch (event.type) {
    case 'driver.reserved':
    case 'driver.claimed':
      return true;
    case 'loop.tidied':
      return state.pendingCleanup !== undefined;
    case 'loop.announced':
      return state.notice === event.notice;
    default:
      return canTake(state.loop, event) && (!('node' in event) || state.nodes.has(event.node));
  }
}

function nodeAccepts(state: LoopState, event: Dated<NodeEvent>): boolean {
  // A node that was about to begin is no longer current if the user has reopened one before it meanwhile.
  const node = currentNode(state);
  return isOpen(state) && node?.spec.id === event.node && canTake(node.snapshot, event);
}

function applyToNode(state: LoopState, event: Dated<NodeEvent>): void {
  const node = nodeOf(state, event.node);
  const askedBefore = questionOf(node.snapshot)?.text;
  remember(node.attempts, event);
  if ('usage' in event) meter(state, lastSession(node), event.usage);
  if (event.type === 'attempt.started') node.unreviewedSince = event.base;
  if (event.type === 'node.passed') node.unreviewedSince = undefined;
  place(state, node, step(nodeMachine, node.snapshot, event));

  const asked = questionOf(node.snapshot)?.text;
  if (asked !== undefined && asked !== askedBefore) state.notice = 'waiting';
  if (asked === undefined && state.notice === 'waiting') state.notice = undefined;
}

function applyToLoop(state: LoopState, event: Dated<LoopOwnEvent>): void {
  const { active, loop } = state;
  if (canTake(loop, event)) state.loop = step(loopMachine, loop, event);
  switch (event.type) {
    case 'driver.reserved':
      state.holder = event.holder;
      break;
    case 'driver.claimed':
      if (loop.value === 'running') {
        if (state.driver !== undefined) state.notice ??= 'restarted';
        state.branch = event.branch;
      }
      state.driver = event.driver;
      if (active) active.snapshot = step(nodeMachine, active.snapshot, { type: event.type, at: event.at });
      break;
    case 'loop.paused':
      state.notice = 'paused';
      break;
    case 'loop.resumed':
      state.branch = event.branch;
      if (loop.context.pause?.cause === 'budget') state.budgetBase = state.usage;
      if (state.notice === 'paused') state.notice = undefined;
      if (active) active.snapshot = step(nodeMachine, active.snapshot, { type: event.type, at: event.at });
      break;
    case 'loop.cancelled':
    case 'loop.ended':
      if (active) drop(state, active);
      state.endedAt = event.at;
      // Whoever started a loop that was refused is still there, and says so.
      state.notice = loop.context.defaultModels && 'ended';
      break;
    case 'loop.retried':
      for (const id of [event.node, ...state.topology.dependants(event.node)]) reset(state, id, NEW_NODE);
      nodeOf(state, event.node).isWanted = true;
      break;
    case 'loop.skipped': {
      const skip = { ...event, type: 'node.skipped', why: 'marked', reason: 'the user skipped it' } as const;
      reset(state, event.node, step(nodeMachine, NEW_NODE, skip));
      break;
    }
    case 'loop.tidied':
      if (event.usage) meter(state, state.pendingCleanup?.session, event.usage);
      state.pendingCleanup = undefined;
      break;
    case 'loop.announced':
      state.notice = undefined;
      break;
  }
}

function place(state: LoopState, node: NodeState, snapshot: NodeSnapshot): void {
  const status = statusOf(snapshot);
  node.snapshot = snapshot;
  state.frontier.set(node.spec.id, status);
  if (status === 'WIP') state.active = node;
  else if (state.active === node) state.active = undefined;
}

function reset(state: LoopState, id: string, snapshot: NodeSnapshot): void {
  const node = nodeOf(state, id);
  if (state.active === node) drop(state, node);
  if (state.notice === 'ended') state.notice = undefined;
  state.endedAt = undefined;
  place(state, node, snapshot);
}

function drop(state: LoopState, node: NodeState): void {
  state.pendingCleanup ??= { session: lastSession(node), gate: node.snapshot.context.gate?.run };
  if (state.notice === 'waiting') state.notice = undefined;
  state.active = undefined;
}

/** A host gives each session's running total, so a turn that is recorded late or twice is still counted once. */
function meter(state: LoopState, session: RoleSession | undefined, total: Usage): void {
  if (!session) return;
  state.usage = addUsage(state.usage, subtractUsage(total, session.usage));
  session.usage = total;
}
