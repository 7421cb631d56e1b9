import * as z from 'zod';
import { Rule } from './rights.ts';

/** What lmas stores in each session that it opens, so that any process, and the plugin's hooks, know it for one. */
export const Role = z.object({
  /** The project's root. */
  project: z.string(),
  /** The top of the working tree that `folder` is in: the project's root, or a worktree. */
  tree: z.string(),
  folder: z.string(),
  access: z.enum(['write', 'read']),
  alsoRead: z.string().optional(),
  /** The rules of a project whose configuration the host has not loaded. They can only deny. */
  projectRules: z.array(Rule).default([]),
  /** What a session with no parent must run with. A turn that ran with anything else fails. */
  pinned: z
    .object({
      directory: z.string(),
      profile: z.string(),
      model: z.string().optional(),
      variant: z.string().optional(),
    })
    .optional(),
});
export type Role = z.infer<typeof Role>;

/** A session's `metadata`, as the role that it holds. */
export const RoleInMetadata = z
  .object({ lmas: Role.optional().catch(undefined) })
  .optional()
  .transform((metadata) => metadata?.lmas);
