import { HANDOFF_TOOLS } from '../../../commands/handoff-tools.ts';
import type { ToolCall } from '../../../commands/tool.ts';
import { inputSchema } from '../shared/input-schema.ts';
import type { Instance } from '../shared/instance.ts';
import { SEARCH_DESCRIPTION, SearchQuery, searchIn } from '../shared/reader.ts';
import { SEARCH_TOOL } from '../shared/rights.ts';
import type { Api } from '../shared/server-api.ts';
import type { Hooks, HostTool, ToolContext } from './api.ts';
import { isFromPerson, messagesBackTo } from './messages.ts';
import type { Shell1 } from './shell.ts';

/** Not the tool's own name: a rule on that would show the tool to agents whose rules hide it. */
export const CANCEL_PERMISSION = 'lmas_cancel_job';

const SCHEMAS = new Map(HANDOFF_TOOLS.map(({ name, input }) => [name, inputSchema(input)]));

export const shortenSchema: Hooks['tool.definition'] = async ({ toolID }, definition) => {
  if (SCHEMAS.has(toolID)) definition.jsonSchema = SCHEMAS.get(toolID);
};

export function hostTools(instance: Instance, api: Api, shell: Shell1): Record<string, HostTool> {
  const callOf = (context: ToolContext): ToolCall => ({
    ...instance.callFrom(context.sessionID),
    async authorize(script, cwd): ReturnType<ToolCall['authorize']> {
      const launch = await shell.authorize(script, cwd, context);
      return { ...launch, env: instance.shellEnvironment(context.sessionID, launch.env) };
    },
    confirmCancel: (runId) =>
      context.ask({ permission: CANCEL_PERMISSION, patterns: [runId], always: [runId], metadata: {} }),
    async latestPersonMessage(): ReturnType<ToolCall['latestPersonMessage']> {
      const info = (await messagesBackTo(api, context.sessionID, isFromPerson)).findLast(isFromPerson)?.info;
      return info && { id: info.id, at: info.time.created };
    },
  });
  const entries = HANDOFF_TOOLS.map(({ name, description, input, run }): [string, HostTool] => [
    name,
    { description, args: input.shape, execute: (args, context) => run(args, callOf(context)).finally(instance.hint) },
  ]);
  const search: HostTool = {
    description: SEARCH_DESCRIPTION,
    args: SearchQuery.shape,
    execute: async (args, { sessionID }) => searchIn(await instance.owners.get(sessionID), args),
  };
  return { ...Object.fromEntries(entries), [SEARCH_TOOL]: search };
}
