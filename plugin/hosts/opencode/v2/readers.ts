import type { Instance } from '../shared/instance.ts';
import { readerOf, SEARCH_DESCRIPTION, SearchQuery, searchIn } from '../shared/reader.ts';
import { SEARCH_TOOL } from '../shared/rights.ts';
import type { Context, ModelRequest } from './api.ts';

/** Gives readers their search tool, checks and instructions, and keeps the tool out of every other session's requests. */
export async function addReaders(host: Context, { owners }: Instance): Promise<void> {
  await host.tool.transform((tools) =>
    tools.add({
      name: SEARCH_TOOL,
      description: SEARCH_DESCRIPTION,
      input: SearchQuery,
      options: { codemode: false },
      execute: async (input, { sessionID }) => ({ content: await searchIn(await owners.get(sessionID), input) }),
    }),
  );
  await host.tool.hook('execute.before', async ({ sessionID, tool, input }) =>
    readerOf(await owners.get(sessionID))?.checkCall(tool, input),
  );
  for (const kind of ['context', 'compaction', 'generate'] as const) {
    await host.session.hook(kind, async (request) => {
      const reader = readerOf(await owners.find(request.sessionID));
      if (!reader) return void delete request.tools[SEARCH_TOOL];
      request.system = [{ type: 'text', text: reader.instructions }];
      request.messages = request.messages.filter((message) => !isInstruction(message));
    });
  }
}

/** The host adds a message when AGENTS.md changes, and one for each that it finds beside a file that was read. */
function isInstruction({ role, content }: ModelRequest['messages'][number]): boolean {
  if (role === 'system') return content.some(({ type }) => type === 'text');
  return role === 'user' && Boolean(content[0]?.text?.startsWith('Instructions from: '));
}
