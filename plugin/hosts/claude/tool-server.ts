import { type JSONRPCRequest, JSONRPCServer } from 'json-rpc-2.0';
import { LmasError } from '../../../runtime/errors.ts';
import { VERSION } from '../../../runtime/package.ts';
import type { Setting } from '../shared/headless/program.ts';
import { callStartTool, describeStartTool } from '../shared/headless/start-tool.ts';
import { judgeScript, type Rules } from './rules.ts';

// An executor's `lmas_start` is served over the stream that lmas already has, as an MCP server with no process.

export const TOOL_SERVER = 'lmas';
export const START_TOOL = `mcp__${TOOL_SERVER}__lmas_start`;

export async function answerMcp(setting: Setting, session: string, rules: Rules, message: unknown): Promise<object> {
  const server = new JSONRPCServer();
  server.addMethod('initialize', ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'lmas', version: VERSION },
  }));
  // Without `alwaysLoad`, the model would have to search for the tool first.
  server.addMethod('tools/list', () => ({
    tools: [{ ...describeStartTool(), _meta: { 'anthropic/alwaysLoad': true } }],
  }));
  server.addMethod('tools/call', async ({ arguments: input }) => {
    const { text, isError } = await callStartTool(setting, session, input, async (job, script) => {
      if (judgeScript(rules, script) !== 'deny') return job;
      throw new LmasError("The user's settings deny this command.", 'Nothing was run.');
    });
    return { content: [{ type: 'text', text }], isError };
  });
  // Claude Code waits for an answer even to a notification.
  return (await server.receive(message as JSONRPCRequest)) ?? { jsonrpc: '2.0', id: 0, result: {} };
}
