import * as z from 'zod';
import { ConcernKind } from '../../graph/graph.ts';

/** What code found that a passed gate does not show. `detail` is a sentence that names the files. */
export const Concern = z.object({ kind: ConcernKind, detail: z.string() });
export type Concern = z.infer<typeof Concern>;

/** A snapshot of the files, and the id of what was noted beside it: git's state, and ignored files that steer agents. */
export const Checkpoint = z.object({
  tree: z.string(),
  rest: z.string().optional(),
  /** In the user's tree, a snapshot of the small ignored files, such as `.env`. */
  ignored: z.string().optional(),
});
export type Checkpoint = z.infer<typeof Checkpoint>;

/** The change of the small ignored files between two checkpoints, if both have them. */
export function ignoredSpan(from: Checkpoint, to: Checkpoint): { before: string; after: string } | undefined {
  return from.ignored && to.ignored ? { before: from.ignored, after: to.ignored } : undefined;
}

/** A file that decides whether a gate passes, and a snapshot that has it as it was. If that lacks it, it was added. */
export const Check = z.object({
  path: z.string(),
  tree: z.string(),
  /** If only these parts of the file are checks, such as `scripts.test`. The rest of it is work. */
  parts: z.array(z.string()).optional(),
});
export type Check = z.infer<typeof Check>;

export const Examined = z.object({
  /** Those that show without running a gate. */
  concerns: z.array(Concern),
  /** The checks that the node changed or removed, and the runner configuration that it added. */
  checks: z.array(Check),
  /** The ignored files of the user's that are gone. */
  lostIgnored: z.array(z.string()),
  /** The branch that the node left checked out in place of another. */
  newBranch: z.string().optional(),
  /** It made the commit or the branch that its task asks for, which is work although no file shows it. */
  isGitTaskDone: z.boolean().optional(),
});
export type Examined = z.infer<typeof Examined>;

export const Withheld = z.enum(['secret', 'large', 'binary', 'unreadable']);
export type Withheld = z.infer<typeof Withheld>;

/** A withheld file is named to a reviewer, and left out of the patch. */
export const Change = z.object({
  path: z.string(),
  status: z.enum(['added', 'modified', 'deleted']),
  withheld: Withheld.optional(),
});
export type Change = z.infer<typeof Change>;

/** A change with the file's text on each side. A side is undefined where there is no file, or it was not read. */
export type Edit = Change & { before?: string; after?: string };

/** One concern whose detail is all the sentences, or none if there are none. */
export function concernOf(kind: ConcernKind, sentences: (string | false)[]): Concern[] {
  const detail = sentences.filter(Boolean).join(' ');
  return detail === '' ? [] : [{ kind, detail }];
}

const MOST_NAMED = 10;

/** For a detail, which must stay short however many files there are. */
export function listNames(names: readonly string[]): string {
  const unique = [...new Set(names)];
  const rest = unique.length - MOST_NAMED;
  return `${unique.slice(0, MOST_NAMED).join(', ')}${rest > 0 ? ` and ${rest} more` : ''}`;
}
