import * as z from 'zod';
import { LmasError } from '../../../../runtime/errors.ts';
import { searchProject } from '../../../../runtime/git/search.ts';
import type { Project } from '../../../../runtime/ports/project.ts';
import { maySearch, type Rule } from './rights.ts';

// The rules for the host's `grep` see the pattern and not the path, so it would print any `.env` to a reviewer.
// This tool stands in for it.

export const SEARCH_DESCRIPTION = 'Finds the lines in the repository that match a pattern, as path:line:text.';

export const SearchQuery = z.object({
  pattern: z.string().describe('A POSIX extended regular expression.'),
  path: z.string().optional().describe('A file, folder or glob such as src/*.ts, from the top of the repository.'),
});

/** Answers a call from a session that has these rules of its own. */
export async function searchFor(project: Project, rules: readonly Rule[], input: unknown): Promise<string> {
  const { pattern, path } = SearchQuery.parse(input);
  if (maySearch(rules, pattern)) return searchProject(project, pattern, path);
  throw new LmasError('This session may not make that search.', 'Use your other tools.');
}
