import * as z from 'zod';
import type { Setting } from '../shared/headless/program.ts';
import { type EventReader, withoutShell } from './events.ts';
import type { CodexServer } from './server.ts';

const Request = z.object({ threadId: z.string(), turnId: z.string().nullish(), reason: z.string().nullish() });
const CommandRequest = Request.extend({
  command: z.string().nullish(),
  networkApprovalContext: z.object({ host: z.string() }).nullish(),
});
const ChangeRequest = Request.extend({ itemId: z.string() });
const RightsRequest = Request.extend({ permissions: z.looseObject({}) });
const ToolRequest = Request.extend({ serverName: z.string(), message: z.string() });

/** Passes Codex's permission requests to the user, and their answers back. */
export function serveApprovals(server: CodexServer, { activity }: Setting, events: EventReader): void {
  async function isAllowed(subject: string, { threadId, turnId, reason }: z.infer<typeof Request>): Promise<boolean> {
    const { decision, message } = await activity.ask(subject, reason);
    if (decision === 'reject' && message) {
      // A refusal cannot carry words, so they go first, as a message within the turn.
      const input = [{ type: 'text', text: `The user refuses that request, and says: ${message}` }];
      await server.request('turn/steer', { threadId, expectedTurnId: turnId, input }).catch(() => {});
    }
    return decision !== 'reject';
  }
  const decision = (isAccepted: boolean): string => (isAccepted ? 'accept' : 'decline');

  server.serve('item/commandExecution/requestApproval', CommandRequest, async (request) => {
    const host = request.networkApprovalContext?.host;
    const subject = host
      ? `the network: ${host}`
      : `a command outside the sandbox: ${withoutShell(request.command ?? '')}`;
    return { decision: decision(await isAllowed(subject, request)) };
  });
  server.serve('item/fileChange/requestApproval', ChangeRequest, async (request) => ({
    decision: decision(await isAllowed(events.calls.get(request.itemId) ?? `Edit: ${request.itemId}`, request)),
  }));
  server.serve('item/permissions/requestApproval', RightsRequest, async (request) => {
    const isGranted = await isAllowed(`more rights: ${JSON.stringify(request.permissions)}`, request);
    return { permissions: isGranted ? request.permissions : {}, scope: 'turn' };
  });
  server.serve('mcpServer/elicitation/request', ToolRequest, async (request) => ({
    action: decision(await isAllowed(`${request.serverName}: ${request.message}`, request)),
    content: {},
  }));
}
