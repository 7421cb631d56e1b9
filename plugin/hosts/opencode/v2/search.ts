import type { Project } from '../../../../runtime/ports/project.ts';
import { type Rule, SEARCH_TOOL } from '../shared/rights.ts';
import { SEARCH_DESCRIPTION, SearchQuery, searchFor } from '../shared/search-tool.ts';
import type { Context } from './api.ts';
import { Session } from './records.ts';

/** Offers the search tool to a loop's readers, and keeps it out of every other session's requests. */
export async function addSearch(host: Context, project: Project): Promise<void> {
  const rulesOf = async (sessionID: string): Promise<Rule[]> =>
    Session.parse(await host.session.get({ sessionID })).permissions;

  await host.tool.transform((tools) =>
    tools.add({
      name: SEARCH_TOOL,
      description: SEARCH_DESCRIPTION,
      input: SearchQuery,
      options: { codemode: false },
      execute: async (input, { sessionID }) => ({ content: await searchFor(project, await rulesOf(sessionID), input) }),
    }),
  );
  for (const request of ['context', 'compaction', 'generate'] as const) {
    await host.session.hook(request, async ({ sessionID, tools }) => {
      if (!(await rulesOf(sessionID)).some(({ tool }) => tool === SEARCH_TOOL)) delete tools[SEARCH_TOOL];
    });
  }
}
