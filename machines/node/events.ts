import * as z from 'zod';
import { AgentName, Model } from '../graph/graph.ts';
import { ROLES } from '../graph/models.ts';
import { Outcome } from '../run/events.ts';
import { Concern } from './concerns/concern.ts';
import { TurnResult } from './results.ts';
import { Findings, IgnoredFiles, Movement, Work } from './work.ts';

/** Tokens of every kind, cached ones included, and US dollars. */
export const Usage = z.object({ tokens: z.number(), cost: z.number() });
export type Usage = z.infer<typeof Usage>;

export const Failure = z.object({
  stage: z.enum(['executor', 'setup', 'files', 'command', 'light_review', 'deep_review', 'landing']),
  /** The first line says what failed. Any further lines are the evidence. */
  reason: z.string(),
});
export type Failure = z.infer<typeof Failure>;

/** A run's outcome, copied here so that replay never opens a second log. `report` is what a model is told of it. */
export const RunResult = z.object({
  run: z.string(),
  outcome: Outcome,
  exitCode: z.int().optional(),
  report: z.string(),
});
export type RunResult = z.infer<typeof RunResult>;

/** `marked` by the graph or the user; over a hard edge from `upstream`; by the executor it`self`; or `undone` by the user. */
export const Skip = z.object({ why: z.enum(['marked', 'upstream', 'self', 'undone']), reason: z.string() });
export type Skip = z.infer<typeof Skip>;

export const Hold = z.object({ cause: z.enum(['outage', 'permission']), detail: z.string() });
export type Hold = z.infer<typeof Hold>;

/** Why a turn was cut short. Only an executor's `overflow` costs an attempt. */
export const Interruption = z.object({
  cause: z.enum(['pause', 'user', 'restart', 'outage', 'error', 'overflow']),
  detail: z.string().optional(),
  /** When the provider says that its limit ends. */
  retryAt: z.number().optional(),
});
export type Interruption = z.infer<typeof Interruption>;

/** A turn is `repeating` one call that fails, or its provider is `silent` or gives only `empty` answers. */
export const StopCause = z.enum(['deadline', 'pause', 'repeating', 'silent', 'empty']);
export type StopCause = z.infer<typeof StopCause>;

export const Pause = z.object({
  cause: z.enum([
    'user',
    'budget',
    'sleeps',
    'outage',
    'error',
    'restarts',
    'unsteady',
    'branch',
    'stale',
    'lost-work',
    'review',
    'setup',
  ]),
  reason: z.string(),
});
export type Pause = z.infer<typeof Pause>;

const node = z.string();

/** The one event of the loop that a node asks for. */
export const LoopPaused = z.object({ type: z.literal('loop.paused'), ...Pause.shape, node: node.optional() });
export type LoopPaused = z.infer<typeof LoopPaused>;

/** `usage` is the session's total so far. `jobs` are the runs that it handed off and has not been told about. */
const turnEnd = { node, usage: Usage, jobs: z.array(z.string()) };

/** What happens between a node and the session of its current role. */
export const TurnEvent = z.discriminatedUnion('type', [
  /** `tree` is the snapshot that a reviewer is given. With no `folder`, the session works where the loop was started. */
  z.object({
    type: z.literal('session.opened'),
    node,
    role: z.enum(ROLES),
    agent: AgentName.default('opencode'),
    session: z.string(),
    folder: z.string().optional(),
    model: Model,
    tree: z.string().optional(),
  }),
  z.object({ type: z.literal('turn.started'), node, deadline: z.number() }),
  z.object({ type: z.literal('turn.held'), node, ...Hold.shape }),
  z.object({ type: z.literal('turn.continued'), node, deadline: z.number() }),
  z.object({ type: z.literal('turn.metered'), node, usage: Usage }),
  /** Recorded first, because to a host our own abort looks like the user's. */
  z.object({ type: z.literal('turn.stopping'), node, cause: StopCause }),
  z.object({ type: z.literal('turn.ended'), ...turnEnd, result: TurnResult }),
  z.object({ type: z.literal('turn.interrupted'), ...turnEnd, ...Interruption.shape, wasSent: z.boolean() }),
  z.object({ type: z.literal('permission.answered'), node, text: z.string() }),
  z.object({ type: z.literal('permission.replied'), node }),
]);
export type TurnEvent = z.infer<typeof TurnEvent>;

export const NodeEvent = z.discriminatedUnion('type', [
  TurnEvent,
  /**
   * `keeps` begins with the gate, on the work that is there: `reviewed` work needs no new review. `base` is format 1's
   * snapshot of the tree before the node.
   */
  z.object({
    type: z.literal('attempt.started'),
    node,
    isIsolated: z.boolean().optional(),
    keeps: z.enum(['work', 'reviewed']).optional(),
    base: z.string().optional(),
  }),
  z.object({ type: z.literal('attempt.failed'), node, ...Failure.shape }),
  /** The node's folder was looked at. `moved` says how it differs from the look before. */
  z.object({
    type: z.literal('work.examined'),
    node,
    work: Work,
    moved: Movement.optional(),
    findings: Findings.optional(),
  }),
  z.object({ type: z.literal('setup.started'), node, run: z.string() }),
  /** With no `result`, the worktree needed nothing. `isOwn`: it failed, and the node has changed what it depends on. */
  z.object({ type: z.literal('setup.ended'), node, result: RunResult.optional(), isOwn: z.boolean().optional() }),
  z.object({ type: z.literal('node.slept'), node }),
  /** The jobs that it sleeps on have written nothing for long, which the user is told once. */
  z.object({ type: z.literal('node.quiet'), node }),
  z.object({ type: z.literal('node.woken'), node, results: z.array(RunResult) }),
  /** The user is in the middle of this git command, so nothing is copied from their tree or landed in it. With none, that is over. */
  z.object({ type: z.literal('node.held'), node, operation: z.string().optional() }),
  z.object({ type: z.literal('node.blocked'), node, question: z.string() }),
  z.object({ type: z.literal('node.answered'), node, text: z.string() }),
  z.object({ type: z.literal('node.stalled'), node }),
  z.object({ type: z.literal('node.nudged'), node }),
  z.object({ type: z.literal('result.refused'), node, problem: z.string() }),
  z.object({ type: z.literal('work.submitted'), node, summary: z.string() }),
  z.object({ type: z.literal('files.found'), node }),
  /**
   * `isSwapped`: with the checks as they were before the node. `isUnchanged`: nothing has happened since the gate failed.
   */
  z.object({
    type: z.literal('gate.started'),
    node,
    run: z.string(),
    isSwapped: z.boolean().optional(),
    isUnchanged: z.boolean().optional(),
  }),
  /** `lacks` says what kept the command from running at all, if only the user can provide it. */
  z.object({
    type: z.literal('gate.ended'),
    node,
    ...RunResult.shape,
    ms: z.number().optional(),
    lacks: z.string().optional(),
  }),
  /** A run with swapped checks is given up, so that the user finds the node's own files. */
  z.object({ type: z.literal('gate.dropped'), node }),
  z.object({ type: z.literal('concerns.raised'), node, concerns: z.array(Concern) }),
  z.object({ type: z.literal('review.started'), node, role: z.enum(['light_review', 'deep_review']) }),
  z.object({ type: z.literal('review.voided'), node }),
  /** A reviewer whose answers cannot be used is replaced by a new session. */
  z.object({ type: z.literal('review.restarted'), node }),
  z.object({ type: z.literal('landing.queued'), node }),
  z.object({ type: z.literal('landing.started'), node }),
  /** The user's tree has moved, so it is first merged into the worktree. */
  z.object({ type: z.literal('landing.deferred'), node }),
  z.object({ type: z.literal('landing.merged'), node, work: Work, conflicts: z.array(z.string()) }),
  /** The merge goes back to the executor's session. */
  z.object({ type: z.literal('landing.returned'), node, problem: z.string() }),
  z.object({ type: z.literal('node.escalated'), node }),
  z.object({ type: z.literal('node.passed'), node, ignored: IgnoredFiles.optional() }),
  z.object({ type: z.literal('node.failed'), node, cause: z.string() }),
  z.object({ type: z.literal('node.skipped'), node, ...Skip.shape }),
]);
export type NodeEvent = z.infer<typeof NodeEvent>;
export type EventOf<Type extends NodeEvent['type']> = Extract<NodeEvent, { type: Type }>;
