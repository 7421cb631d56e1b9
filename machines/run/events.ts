import * as z from 'zod';
import { Handoff } from '../handoff/events.ts';

/** Where a command runs. `sbatch` holds one option in each string, such as `--gres=gpu:2`. */
export const Placement = z.object({
  on: z.enum(['local', 'slurm']).optional(),
  sbatch: z.array(z.string()).optional(),
});
export type Placement = z.infer<typeof Placement>;

/** Where Slurm's programs and its configuration were at submission, so that any process asks the same cluster. */
export const Cluster = z.object({ bin: z.string(), conf: z.string().optional() });
export type Cluster = z.infer<typeof Cluster>;

export const RunCreated = z.object({
  type: z.literal('run.created'),
  command: z.array(z.string()).min(1),
  cwd: z.string(),
  ...Placement.shape,
  cluster: Cluster.optional(),
  artifactsDir: z.string().optional(),
  metadata: z.array(z.tuple([z.string(), z.string()])),
  deadline: z.number().optional(),
  /** How long the job has between TERM and KILL when the deadline passes. */
  graceMs: z.number(),
  /** Sent in place of TERM, for a program that shuts down cleanly only when interrupted. */
  stopSignal: z.literal('SIGINT').optional(),
  /** Whatever the job leaves running is stopped before the run ends. Slurm does that by itself. */
  stopsLeftovers: z.boolean().optional(),
  /** A command that is not meant to end, and the session that started it. It has no handoff, so nobody sleeps on it. */
  service: z.object({ session: z.string().optional() }).optional(),
  notify: z.boolean(),
  handoff: Handoff.optional(),
});
export type RunCreated = z.infer<typeof RunCreated>;

export const Outcome = z.enum(['succeeded', 'failed', 'cancelled', 'timeout', 'lost']);
export type Outcome = z.infer<typeof Outcome>;

/** `failed` is for a job that its scheduler can never start. */
export const Stop = z.object({
  outcome: z.enum(['cancelled', 'timeout', 'failed']),
  reason: z.string(),
  killAt: z.number(),
});
export type Stop = z.infer<typeof Stop>;

export const Ending = z.object({
  outcome: Outcome,
  endedAt: z.number(),
  exitCode: z.int().optional(),
  reason: z.string().optional(),
  /** Processes that even KILL did not end. */
  survivors: z.array(z.int()).optional(),
});
export type Ending = z.infer<typeof Ending>;

export const RunEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('run.started'), jobId: z.string() }),
  z.object({ type: z.literal('run.orphaned') }),
  z.object({ type: z.literal('run.stopping'), ...Stop.shape }),
  z.object({ type: z.literal('run.ended'), ...Ending.shape }),
]);
export type RunEvent = z.infer<typeof RunEvent>;

/** Recorded before the webhook is posted, so it is posted at most once. */
export const NoticeEvent = z.object({ type: z.literal('notice.sending') });
export type NoticeEvent = z.infer<typeof NoticeEvent>;
