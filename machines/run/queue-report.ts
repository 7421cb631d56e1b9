import * as z from 'zod';
import { Ending } from './events.ts';

/** A job as Slurm tells of it, or one task of an array, or a range of tasks that have not started. */
export const Task = z.object({
  /** `7` or `8-99%4`. Absent outside an array. */
  index: z.string().optional(),
  state: z.string(),
  reason: z.string().optional(),
  exitCode: z.int().optional(),
  endedAt: z.number().optional(),
  restarts: z.int().optional(),
  partitions: z.array(z.string()).optional(),
});
export type Task = z.infer<typeof Task>;

/** The latest answer of Slurm about one run. It is kept so that one question serves every reader. */
export const QueueReport = z.object({
  askedAt: z.number(),
  /** Why there was no answer. */
  trouble: z.string().optional(),
  jobId: z.string().optional(),
  /** `PENDING`, or for an array `RUNNING [0, 1], PENDING [2-9]`. */
  state: z.string().optional(),
  /** Present while nothing of the job is on a node. */
  waitingFor: z.string().optional(),
  neverStarts: z.boolean().optional(),
  restarts: z.int().optional(),
  /** Slurm forgets the early tasks of a long array before the last have run. */
  endedTasks: z.array(Task),
  ending: Ending.optional(),
});
export type QueueReport = z.infer<typeof QueueReport>;
