import { type Conversation, NEW_CONVERSATION } from './conversation.ts';
import type { RunResult, Skip } from './events.ts';

export type GateRun = {
  run: string;
  isUnchanged?: boolean;
  /** The machine slept while it ran, so running out of time is no fault of the work. */
  hasSlept?: boolean;
  result?: RunResult & { lacks?: string };
};

/** The evidence for the tree as it is. `swapped` is the gate's second run, with the checks as they were. */
type Evidence = { hasFiles: boolean; gate?: GateRun; swapped?: GateRun };

/** What starts afresh with each attempt. */
type Attempt = Evidence & {
  conversation: Conversation;
  /** The executor's, while its work is checked. A concern or a conflict goes back to it. */
  executor: Conversation;
  /** When the node's folder was last looked at. Unset if it may have changed since. */
  examinedAt?: number;
  /**
   * What has happened since `examinedAt`: a gate or `setup` has run, the loop was paused and the user may have edited, or
   * the user has come to the node's help and may have provided what it lacked.
   */
  since: { gate?: boolean; setup?: boolean; pause?: boolean; help?: boolean };
  /** Set while the worktree may have to be prepared: before an attempt's first turn, and before each gate. */
  setup?: { run?: string; failure?: RunResult; isOwn?: boolean };
  /** The executor has had its one turn for concerns. */
  wasTold: boolean;
  /** The reviews have passed this work, so only the gate is owed on a merged tree. */
  isReviewed: boolean;
  /** Its place in the landing queue, which it keeps while its merged tree is checked. */
  queuedAt?: number;
  conflicts: string[];
  isQuiet?: boolean;
  /** The git command, such as `merge`, that the user has to finish before the node can go on. */
  heldBy?: string;
  stalls: number;
  sleeps: number;
  voids: number;
  lostGates: number;
  newReviewers: number;
  merges: number;
  returns: number;
};

export type NodeContext = Attempt & {
  tries: number;
  isDiagnosed: boolean;
  isIsolated: boolean;
  /** The tree and the time at which the gate last failed, while nothing has happened that could make it pass. */
  failedOn?: { tree: string; at: number };
  /** The loop has paused once for work that this node lost. */
  hasShownLoss?: boolean;
  question?: string;
  skip?: Skip;
  cause?: string;
};

export const UNCHECKED: Evidence = { hasFiles: false, gate: undefined, swapped: undefined };
export const UNEXAMINED = { examinedAt: undefined };
export const UNQUEUED = { queuedAt: undefined, isReviewed: false, conflicts: [], merges: 0 };
/** The limits that resuming a paused loop grants anew. */
export const NO_REPEATS = { sleeps: 0, voids: 0, lostGates: 0, newReviewers: 0 };
export const NO_SESSIONS = { conversation: NEW_CONVERSATION, executor: NEW_CONVERSATION };
export const NEW_ATTEMPT: Attempt = {
  ...UNCHECKED,
  ...UNEXAMINED,
  ...UNQUEUED,
  ...NO_REPEATS,
  ...NO_SESSIONS,
  since: {},
  wasTold: false,
  stalls: 0,
  returns: 0,
};

export const NEW_CONTEXT: NodeContext = { ...NEW_ATTEMPT, tries: 0, isDiagnosed: false, isIsolated: false };

/** The gate's run that has not ended yet, if there is one. */
export function runningGate({ gate, swapped }: NodeContext): GateRun | undefined {
  return [gate, swapped].find((run) => run && !run.result);
}
