import { canTake, type Dated, type LogDefinition } from '../log-definition.ts';
import type { NodeEvent } from '../node/events.ts';
import { phaseOf } from '../node/view.ts';
import { applyToLoop, cleanupIndex } from './apply-loop.ts';
import { applyToNode } from './apply-node.ts';
import { type FinalPlan, isLoopOwn, LoopEvent, type LoopOwnEvent, LoopStarted } from './events.ts';
import { isOpen, type LoopState, openLoop } from './state.ts';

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
    const node = event && 'node' in event && event.type !== 'loop.paused' ? nodes.get(event.node ?? '') : undefined;
    return node ? `${node.spec.id}: ${phaseOf(node.snapshot)}` : loop.value;
  },

  isFinished: (state) => !isOpen(state) && state.cleanups.length === 0 && !state.notice && !state.undoing,
};

function loopAccepts(state: LoopState, event: Dated<LoopOwnEvent>): boolean {
  const { final, undoing, nodes } = state;
  const isRunning = state.loop.value === 'running';
  switch (event.type) {
    case 'driver.reserved':
    case 'driver.claimed':
    case 'driver.slept':
    case 'loop.moved':
      return true;
    case 'loop.prepared':
    case 'loop.baselined':
      return isOpen(state);
    case 'loop.tidied':
      return cleanupIndex(state, event) >= 0;
    case 'loop.announced':
      return state.notice === event.notice;
    case 'loop.accepted':
      return nodes.has(event.node);
    case 'loop.retried':
    case 'loop.skipped':
      return !undoing && nodes.has(event.node) && canTake(state.loop, event);
    case 'loop.amended':
      return (
        !undoing && [...event.reopened, ...event.rechecked].every((id) => nodes.has(id)) && canTake(state.loop, event)
      );
    case 'final.planned':
      return (
        isRunning &&
        final === 'due' &&
        state.active.size === 0 &&
        !state.frontier.next() &&
        namesKnownNodes(state, event)
      );
    case 'final.started':
      return typeof final === 'object' && final.run === undefined;
    case 'final.ended':
      return typeof final === 'object' && final.run === event.result?.run;
    case 'final.dropped':
      return typeof final === 'object';
    case 'undo.started':
      return nodes.has(event.node) && (undoing?.node ?? event.node) === event.node;
    case 'undo.ended':
      return undoing?.node === event.node;
    default:
      return canTake(state.loop, event);
  }
}

function namesKnownNodes({ nodes }: LoopState, { runs, missing, unchecked }: FinalPlan): boolean {
  const named = [
    ...runs.flatMap((run) => [...run.nodes, ...run.changers]),
    ...[...missing, ...unchecked].map(({ node }) => node),
  ];
  return named.every((id) => nodes.has(id));
}

function nodeAccepts(state: LoopState, event: Dated<NodeEvent>): boolean {
  const node = state.nodes.get(event.node);
  if (!node || !isOpen(state) || !canTake(node.snapshot, event)) return false;
  if (state.active.has(node)) return true;
  // Only worktrees let nodes work side by side.
  const isBesideOthers = event.type === 'attempt.started' && state.active.size > 0;
  const hasRoom =
    !isBesideOthers ||
    (event.isIsolated === true && [...state.active].every(({ snapshot }) => snapshot.context.isIsolated));
  return state.frontier.isReady(event.node) && hasRoom;
}
