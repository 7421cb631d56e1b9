import * as z from 'zod';
import { Model } from '../graph/graph.ts';
import { ROLES } from '../graph/models.ts';
import { Outcome } from '../run/events.ts';
import { TurnResult } from './results.ts';

/** Tokens of every kind, cached ones included, and US dollars. */
export const Usage = z.object({ tokens: z.number(), cost: z.number() });
export type Usage = z.infer<typeof Usage>;

export const Failure = z.object({
  stage: z.enum(['executor', 'files', 'command', 'light_review', 'deep_review']),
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

/** `marked` by the graph or the user; skipped over a hard edge from `upstream`; or by the executor it`self`. */
export const Skip = z.object({ why: z.enum(['marked', 'upstream', 'self']), reason: z.string() });
export type Skip = z.infer<typeof Skip>;

export const Hold = z.object({ cause: z.enum(['outage', 'permission']), detail: z.string() });
export type Hold = z.infer<typeof Hold>;

/** Why a turn was cut short. None of these costs an attempt. */
export const Interruption = z.object({
  cause: z.enum(['pause', 'user', 'restart', 'outage', 'error']),
  detail: z.string().optional(),
});
export type Interruption = z.infer<typeof Interruption>;

const node = z.string();
/** `usage` is the session's total so far. `jobs` are the runs that it handed off and has not been told about. */
const turnEnd = { node, usage: Usage, jobs: z.array(z.string()) };

/** What happens between a node and the session of its current role. */
export const TurnEvent = z.discriminatedUnion('type', [
  /** `tree` is the snapshot that a reviewer is given. */
  z.object({
    type: z.literal('session.opened'),
    node,
    role: z.enum(ROLES),
    session: z.string(),
    model: Model,
    tree: z.string().optional(),
  }),
  z.object({ type: z.literal('turn.started'), node, deadline: z.number() }),
  z.object({ type: z.literal('turn.held'), node, ...Hold.shape }),
  z.object({ type: z.literal('turn.continued'), node, deadline: z.number() }),
  z.object({ type: z.literal('turn.metered'), node, usage: Usage }),
  /** Recorded first, because to a host our own abort looks like the user's. */
  z.object({ type: z.literal('turn.stopping'), node, cause: z.enum(['deadline', 'pause']) }),
  z.object({ type: z.literal('turn.ended'), ...turnEnd, result: TurnResult }),
  z.object({ type: z.literal('turn.interrupted'), ...turnEnd, ...Interruption.shape, wasSent: z.boolean() }),
  z.object({ type: z.literal('permission.answered'), node, text: z.string() }),
  z.object({ type: z.literal('permission.replied'), node }),
]);
export type TurnEvent = z.infer<typeof TurnEvent>;

export const NodeEvent = z.discriminatedUnion('type', [
  TurnEvent,
  /** `base` is the snapshot that the node's changes are measured from. */
  z.object({ type: z.literal('attempt.started'), node, base: z.string() }),
  z.object({ type: z.literal('attempt.failed'), node, ...Failure.shape }),
  z.object({ type: z.literal('node.slept'), node }),
  z.object({ type: z.literal('node.woken'), node, results: z.array(RunResult) }),
  z.object({ type: z.literal('node.blocked'), node, question: z.string() }),
  z.object({ type: z.literal('node.answered'), node, text: z.string() }),
  z.object({ type: z.literal('node.stalled'), node }),
  z.object({ type: z.literal('node.nudged'), node }),
  z.object({ type: z.literal('result.refused'), node, problem: z.string() }),
  z.object({ type: z.literal('work.submitted'), node, summary: z.string() }),
  z.object({ type: z.literal('files.found'), node }),
  z.object({ type: z.literal('gate.started'), node, run: z.string() }),
  z.object({ type: z.literal('gate.ended'), node, ...RunResult.shape }),
  z.object({ type: z.literal('review.started'), node, role: z.enum(['light_review', 'deep_review']) }),
  z.object({ type: z.literal('review.voided'), node }),
  z.object({ type: z.literal('node.escalated'), node }),
  z.object({ type: z.literal('node.passed'), node }),
  z.object({ type: z.literal('node.failed'), node, cause: z.string() }),
  z.object({ type: z.literal('node.skipped'), node, ...Skip.shape }),
]);
export type NodeEvent = z.infer<typeof NodeEvent>;
