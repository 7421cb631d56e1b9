import { createInterface } from 'node:readline';
import * as z from 'zod';
import { searchProject } from '../../../../runtime/git/search.ts';
import { parseJson } from '../../../../runtime/json.ts';
import { VERSION } from '../../../../runtime/package.ts';
import type { Project } from '../../../../runtime/ports/project.ts';
import { SEARCH_DESCRIPTION, SearchQuery } from './reader.ts';
import { SEARCH_SERVER } from './run-rights.ts';

const TOOL = { name: 'search', description: SEARCH_DESCRIPTION, inputSchema: z.toJSONSchema(SearchQuery) };

/** A notification has no id, and gets no answer. */
const Request = z.object({
  id: z.union([z.string(), z.number()]),
  method: z.string(),
  params: z.object({ protocolVersion: z.string(), arguments: z.unknown() }).partial().default({}),
});

/** Gives a reviewer its one search tool, over the Model Context Protocol on standard input and output. */
export async function serveSearch(project: Project): Promise<void> {
  for await (const line of createInterface({ input: process.stdin })) {
    const request = parseJson(Request, line);
    if (!request) continue;
    const result = await answer(project, request);
    const reply = result ? { result } : { error: { code: -32601, message: 'Method not found' } };
    console.log(JSON.stringify({ jsonrpc: '2.0', id: request.id, ...reply }));
  }
}

async function answer(project: Project, { method, params }: z.infer<typeof Request>): Promise<object | undefined> {
  switch (method) {
    case 'initialize': {
      const serverInfo = { name: SEARCH_SERVER, version: VERSION };
      return { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo };
    }
    case 'ping':
      return {};
    case 'tools/list':
      return { tools: [TOOL] };
    case 'tools/call': {
      const { data, error } = SearchQuery.safeParse(params.arguments);
      const text = data ? await searchProject(project, data.pattern, data.path) : z.prettifyError(error);
      return { content: [{ type: 'text', text }], isError: !data };
    }
    default:
      return undefined;
  }
}
