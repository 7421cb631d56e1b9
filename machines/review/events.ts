import * as z from 'zod';
import { AgentName } from '../graph/graph.ts';
import { Concern } from '../node/concerns/concern.ts';
import { Answers, Verdict } from './verdict.ts';

// `plan` and `graph` are SHA-256 hashes of those files, and `tree` is the hash of a snapshot.

export const ReviewOpening = z.object({
  type: z.literal('review.opened'),
  root: z.string(),
  /** Relative to `root`. */
  planFile: z.string(),
  limits: z.object({ planRounds: z.number(), fixRounds: z.number(), failuresInARow: z.number() }),
});
export type ReviewOpening = z.infer<typeof ReviewOpening>;

/** `claude` also stands for building by hand. */
export const Builder = z.enum(['claude', 'opencode', 'codex', 'loop']);
export type Builder = z.infer<typeof Builder>;

/** Format 1 has no `agent`. Its sessions were opened under other rules, and are not resumed. */
export const Session = z.object({
  id: z.string(),
  agent: AgentName.optional(),
  directory: z.string().optional(),
});
export type Session = z.infer<typeof Session>;

export const ModelChoice = z.object({ model: z.string().optional(), variant: z.string().optional() });
export type ModelChoice = z.infer<typeof ModelChoice>;

/** What is known of an agent's turns in one step. A step that failed early has little. */
export const Turn = z.object({
  executable: z.string().optional(),
  version: z.string().optional(),
  /** The name of the rights that it had, and the hash of the configuration that gave them. */
  profile: z.object({ name: z.string(), sha256: z.string() }).optional(),
  /** The last session, if a malformed answer called for a second. */
  session: Session.optional(),
  outcome: z.string().optional(),
  /** As the host reports them, each `provider/model` or `provider/model#variant`. */
  models: z.array(z.string()),
  messages: z.number().optional(),
  tokens: z.number(),
  costUsd: z.number(),
});
export type Turn = z.infer<typeof Turn>;

export const ProofResult = z.object({ command: z.string(), exitCode: z.number(), ms: z.number() });
export type ProofResult = z.infer<typeof ProofResult>;

export const LoopOutcome = z.object({
  status: z.enum(['completed', 'incomplete', 'cancelled']),
  /** The agents that were its executors. */
  builders: z.array(AgentName).default(['opencode']),
  nodes: z.array(
    z.object({
      id: z.string(),
      status: z.string(),
      attempts: z.number(),
      gate: z.object({ command: z.string(), exitCode: z.number().optional() }).optional(),
    }),
  ),
});
export type LoopOutcome = z.infer<typeof LoopOutcome>;

/** Each step is done by one run, whose id is chosen here so that it starts at most once. */
const step = { run: z.string(), plan: z.string(), timeoutMs: z.number() };
const turnStep = { ...step, agent: AgentName.default('opencode'), ...ModelChoice.shape, resume: Session.optional() };
const feedback = { answers: Answers.optional(), feedbackFile: z.string().optional() };
/** `rest` is that of a checkpoint, from which concerns are looked for. */
const checkout = { tree: z.string(), head: z.string().optional(), rest: z.string().optional() };
const concerns = z.array(Concern).default([]);
/** Where lmas kept the edits to the old checks that were made while those stood in the tree. */
const saved = z.array(z.string()).optional();
const turnResult = { run: z.string(), turn: Turn };

export const ReviewEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('plan.submitted'), ...turnStep, ...feedback, fresh: z.boolean() }),
  z.object({ type: z.literal('plan.judged'), ...turnResult, response: Verdict }),
  z.object({
    type: z.literal('build.authorized'),
    builder: Builder,
    plan: z.string(),
    unreviewed: z.boolean(),
    /** Given with --proof, for a plan that has no proof block. */
    proof: z.string().optional(),
    ...checkout,
  }),
  z.object({ type: z.literal('graph.requested'), ...turnStep }),
  z.object({ type: z.literal('graph.built'), ...turnResult, graph: z.string() }),
  z.object({ type: z.literal('loop.started'), loop: z.string(), graph: z.string(), ...checkout }),
  z.object({ type: z.literal('loop.ended'), loop: z.string(), tree: z.string(), ...LoopOutcome.shape }),
  z.object({ type: z.literal('build.started'), ...turnStep, ...feedback, ...checkout, commands: z.array(z.string()) }),
  z.object({ type: z.literal('build.ended'), ...turnResult, tree: z.string(), report: z.string() }),
  z.object({ type: z.literal('proof.started'), ...step, tree: z.string(), commands: z.array(z.string()) }),
  z.object({
    type: z.literal('proof.ended'),
    run: z.string(),
    tree: z.string(),
    results: z.array(ProofResult),
    /** The files that changed while it ran. Format 1 has only the two trees. */
    changedFiles: z.array(z.string()).default([]),
    saved,
    concerns,
  }),
  z.object({
    type: z.literal('inspection.started'),
    ...step,
    ...ModelChoice.shape,
    ...feedback,
    inspector: AgentName,
    /** It covers only the edits on top of a delegated build. */
    isPartial: z.boolean().default(false),
    /** The diff runs from `since` to `tree`. */
    since: z.string(),
    tree: z.string(),
  }),
  z.object({ type: z.literal('inspection.judged'), ...turnResult, response: Verdict, concerns }),
  z.object({
    type: z.literal('step.failed'),
    run: z.string(),
    error: z.string(),
    timedOut: z.boolean().optional(),
    turn: Turn.optional(),
    /** A verdict that parsed, in a round that failed for another reason. It counts for nothing. */
    unverified: Verdict.optional(),
    saved,
    /** What a failed builder left behind. */
    tree: z.string().optional(),
  }),
  z.object({ type: z.literal('result.shown'), run: z.string() }),
  z.object({ type: z.literal('review.blocked'), reason: z.string() }),
  z.object({ type: z.literal('review.reopened'), grants: z.enum(['retry', 'plan round', 'fix round']) }),
  z.object({ type: z.literal('diff.accepted'), tree: z.string(), inspected: z.boolean() }),
  z.object({ type: z.literal('review.closed'), outcome: z.enum(['plan only', 'abandoned']) }),
]);
export type ReviewEvent = z.infer<typeof ReviewEvent>;

export type EventOf<Type extends ReviewEvent['type']> = Extract<ReviewEvent, { type: Type }>;
