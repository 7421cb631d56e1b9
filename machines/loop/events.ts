import * as z from 'zod';
import { AgentName, Graph, Model, ModelOverrides } from '../graph/graph.ts';
import { Check, Checkpoint } from '../node/concerns/concern.ts';
import { LoopPaused, NodeEvent, RunResult, Usage } from '../node/events.ts';
import { Findings, Work } from '../node/work.ts';

/** What the command line said. It outweighs the graph's file, also after that is amended. */
export const Flags = z
  .object({ agent: AgentName, model: Model, parallel: z.number(), isolate: z.boolean(), commit: z.boolean() })
  .partial();
export type Flags = z.infer<typeof Flags>;

/** What a loop freezes of the project's files. */
export const Inputs = z.object({
  /** The graph file, relative to the project. */
  file: z.object({ path: z.string(), sha256: z.string() }),
  graph: Graph,
  flags: Flags.default({}),
  templates: z.record(z.string(), z.string()),
  /** The text of the project's SKILL.md. */
  guidance: z.string().optional(),
});
export type Inputs = z.infer<typeof Inputs>;

export const LoopStarted = z.object({
  type: z.literal('loop.started'),
  ...Inputs.shape,
  /** The working tree. */
  root: z.string(),
  branch: z.string().optional(),
  /** The kind of process that drives the loop. Its sessions are there, so no other kind can. */
  host: z.string(),
  /** Plays the roles, unless the graph names another. */
  agent: AgentName.default('opencode'),
  /** In OpenCode, the parent of every role's session, where notices go. */
  session: z.string().optional(),
  /** The folder that the loop was started in. */
  directory: z.string(),
  /** While this token's process lives, only it may drive the loop. */
  holder: z.string().optional(),
});
export type LoopStarted = z.infer<typeof LoopStarted>;

/** What an OpenCode session runs with. `agent` is one of OpenCode's own, such as `build`. */
export const SessionDefaults = z.object({ agent: z.string(), model: Model, variant: z.string().optional() });
export type SessionDefaults = z.infer<typeof SessionDefaults>;

/** `models` are those of the plugin's options, and `speaker` is the starting session's. */
export const Preparation = z.object({
  speaker: SessionDefaults.optional(),
  models: ModelOverrides,
  /** Why nodes work in place, although the graph asks for worktrees. */
  whyInPlace: z.string().optional(),
});
export type Preparation = z.infer<typeof Preparation>;

export const Notice = z.enum(['restarted', 'waiting', 'quiet', 'held', 'paused', 'ended']);
export type Notice = z.infer<typeof Notice>;

/** `span` is the node's work as far as it is committed. */
export const Commit = z.union([
  z.object({ commit: z.string(), span: z.object({ before: z.string(), after: z.string() }).optional() }),
  z.object({ skipped: z.string() }),
]);
export type Commit = z.infer<typeof Commit>;

/** One run of the final check: the worktree's setup, or the gate that `nodes` share, with the checks as they were before `changers`. */
export const FinalRun = z.object({
  kind: z.enum(['setup', 'gate']),
  nodes: z.array(z.string()),
  changers: z.array(z.string()),
});
export type FinalRun = z.infer<typeof FinalRun>;

export const FinalPlan = z.object({
  tree: z.string(),
  runs: z.array(FinalRun),
  missing: z.array(z.object({ node: z.string(), paths: z.array(z.string()) })),
  unchecked: z.array(z.object({ node: z.string(), why: z.string() })),
});
export type FinalPlan = z.infer<typeof FinalPlan>;

/** `files` names those that were taken back, for a message. The folder `savedIn` has them as they were before the undo. */
export const UndoResult = z.object({
  conflicts: z.array(z.string()),
  notRestored: z.array(z.string()),
  files: z.string().optional(),
  savedIn: z.string().optional(),
  /** The file that holds the node's work that had not landed. */
  patch: z.string().optional(),
  /** The commit that takes back the node's own. */
  commit: Commit.optional(),
});
export type UndoResult = z.infer<typeof UndoResult>;

const node = z.string();

export const LoopOwnEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('driver.reserved'), holder: z.string() }),
  z.object({ type: z.literal('driver.claimed'), driver: z.string(), branch: z.string().optional() }),
  /** The driver did not run for this long, as when a laptop sleeps. */
  z.object({ type: z.literal('driver.slept'), ms: z.number() }),
  /** Every agent and model that the graph needs was found. */
  z.object({ type: z.literal('loop.prepared'), ...Preparation.shape }),
  /** `start` is the project as the loop found it. A loop of format 1 gets the newer `templates` here. */
  z.object({ type: z.literal('loop.baselined'), start: Checkpoint, templates: Inputs.shape.templates.optional() }),
  LoopPaused,
  z.object({ type: z.literal('loop.resumed'), branch: z.string().optional() }),
  z.object({ type: z.literal('loop.cancelled'), reason: z.string() }),
  z.object({ type: z.literal('loop.ended'), outcome: z.enum(['completed', 'unverified', 'incomplete']) }),
  /** The user may retry or skip a node in any state. A retry reopens its dependants too. */
  z.object({ type: z.literal('loop.retried'), node, hint: z.string().optional() }),
  z.object({ type: z.literal('loop.skipped'), node }),
  /** `isLast` if no other node has a concern. */
  z.object({ type: z.literal('loop.accepted'), node, isLast: z.boolean() }),
  /**
   * `reopened` nodes start afresh. Of the `rechecked`, the gate is first tried on the work that is there. `newChecks` are
   * files that nodes changed earlier, and that only this graph makes checks.
   */
  z.object({
    type: z.literal('loop.amended'),
    ...Inputs.shape,
    reopened: z.array(node),
    rechecked: z.array(node),
    newChecks: z.array(Check.extend({ node })).default([]),
  }),
  /** The project is now at `to`, where the old sessions cannot work. `session` is the new parent. */
  z.object({ type: z.literal('loop.moved'), to: z.string(), session: z.string().optional() }),
  /** The first cleanup that was owed for `node`, or for the final check, is done. `usage` is the total of the session that was at work. */
  z.object({
    type: z.literal('loop.tidied'),
    node: node.optional(),
    isFinal: z.boolean().optional(),
    usage: Usage.optional(),
    work: Work.optional(),
    findings: Findings.optional(),
    commit: Commit.optional(),
  }),
  z.object({ type: z.literal('loop.announced'), notice: Notice }),
  z.object({ type: z.literal('final.planned'), ...FinalPlan.shape }),
  z.object({ type: z.literal('final.started'), run: z.string(), folder: z.string().optional() }),
  /** With no `result`, the setup was not needed. */
  z.object({ type: z.literal('final.ended'), result: RunResult.optional() }),
  z.object({ type: z.literal('final.dropped') }),
  /** While `holder` lives, it is the one that writes. `after` is the snapshot that the node's work ends with. */
  z.object({ type: z.literal('undo.started'), node, holder: z.string(), after: z.string() }),
  z.object({ type: z.literal('undo.ended'), node, ...UndoResult.shape }),
]);
export type LoopOwnEvent = z.infer<typeof LoopOwnEvent>;
export type LoopEventOf<Type extends LoopOwnEvent['type']> = Extract<LoopOwnEvent, { type: Type }>;

export const LoopEvent = z.discriminatedUnion('type', [LoopOwnEvent, NodeEvent]);
export type LoopEvent = z.infer<typeof LoopEvent>;

export function isLoopOwn<Event extends LoopEvent>(event: Event): event is Event & LoopOwnEvent {
  return /^(loop|driver|final|undo)\./.test(event.type);
}
