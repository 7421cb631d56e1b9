import * as z from 'zod';
import { Graph, Model, ModelOverrides } from '../graph/graph.ts';
import { NodeEvent, Usage } from '../node/events.ts';

export const LoopStarted = z.object({
  type: z.literal('loop.started'),
  /** The graph file, relative to the project. */
  file: z.object({ path: z.string(), sha256: z.string() }),
  graph: Graph,
  templates: z.record(z.string(), z.string()),
  /** The text of the project's SKILL.md. */
  guidance: z.string().optional(),
  /** The working tree. */
  root: z.string(),
  branch: z.string().optional(),
  /** The kind of host that holds the loop's sessions. No other kind can drive it. */
  host: z.string(),
  /** The parent of every role's session, where notices go, and the folder that it works in. */
  session: z.string(),
  directory: z.string(),
  /** While this presence lives, the loop is kept for the host that it stands for. */
  holder: z.string().optional(),
});
export type LoopStarted = z.infer<typeof LoopStarted>;

/** What an OpenCode session runs with. `agent` is one of OpenCode's own, such as `build`. */
export const SessionDefaults = z.object({ agent: z.string(), model: Model, variant: z.string().optional() });
export type SessionDefaults = z.infer<typeof SessionDefaults>;

export const Pause = z.object({
  cause: z.enum(['user', 'budget', 'sleeps', 'outage', 'error', 'restarts', 'unsteady', 'branch', 'stale']),
  reason: z.string(),
});
export type Pause = z.infer<typeof Pause>;

export const Notice = z.enum(['restarted', 'waiting', 'paused', 'ended']);
export type Notice = z.infer<typeof Notice>;

export const LoopOwnEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('driver.reserved'), holder: z.string() }),
  z.object({ type: z.literal('driver.claimed'), driver: z.string(), branch: z.string().optional() }),
  /** Every model exists. `models` are those of the plugin's options, and `speaker` is the starting session's. */
  z.object({ type: z.literal('loop.prepared'), speaker: SessionDefaults, models: ModelOverrides }),
  z.object({ type: z.literal('loop.paused'), ...Pause.shape }),
  z.object({ type: z.literal('loop.resumed'), branch: z.string().optional() }),
  z.object({ type: z.literal('loop.cancelled'), reason: z.string() }),
  z.object({ type: z.literal('loop.ended'), outcome: z.enum(['completed', 'incomplete']) }),
  /** The user's word on a node, whatever its state. A retry reopens its dependants too. */
  z.object({ type: z.literal('loop.retried'), node: z.string() }),
  z.object({ type: z.literal('loop.skipped'), node: z.string() }),
  /** The session and runs of work that was dropped have been stopped. `usage` is that session's total. */
  z.object({ type: z.literal('loop.tidied'), usage: Usage.optional() }),
  z.object({ type: z.literal('loop.announced'), notice: Notice }),
]);
export type LoopOwnEvent = z.infer<typeof LoopOwnEvent>;

export const LoopEvent = z.discriminatedUnion('type', [LoopOwnEvent, NodeEvent]);
export type LoopEvent = z.infer<typeof LoopEvent>;

export function isLoopOwn<Event extends LoopEvent>(event: Event): event is Event & LoopOwnEvent {
  return event.type.startsWith('loop.') || event.type.startsWith('driver.');
}
