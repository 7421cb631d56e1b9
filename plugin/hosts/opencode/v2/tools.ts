import { HANDOFF_TOOLS } from '../../../commands/handoff-tools.ts';
import type { ToolCall } from '../../../commands/tool.ts';
import { inputSchema } from '../shared/input-schema.ts';
import type { Instance } from '../shared/instance.ts';
import type { Context, ToolContext } from './api.ts';
import { kindOf, readContext } from './messages.ts';
import { assertAllowed, type Shell2 } from './shell.ts';

const CANCEL = 'lmas_cancel';

export async function addTools(host: Context, instance: Instance, shell: Shell2): Promise<void> {
  function callOf(context: ToolContext): ToolCall {
    const { sessionID } = context;
    return {
      ...instance.callFrom(sessionID),
      async authorize(script, cwd): ReturnType<ToolCall['authorize']> {
        const launch = await shell.authorize(script, cwd, context);
        const isRole = instance.owners.known(sessionID)?.role !== undefined;
        return isRole ? { ...launch, env: instance.shellEnvironment(sessionID, launch.env) } : launch;
      },
      confirmCancel: (runId) => assertAllowed(host, context, CANCEL, [runId]),
      async latestPersonMessage(): ReturnType<ToolCall['latestPersonMessage']> {
        const message = (await readContext(host.session, sessionID)).findLast((entry) => kindOf(entry) === 'person');
        return message && { id: message.id, at: message.time.created };
      },
    };
  }

  // The host allows what no rule names, and a cancel can throw away hours.
  await host.permission.hook('evaluate', (verdict) => {
    if (verdict.action === CANCEL && verdict.effect === 'allow') verdict.effect = 'ask';
  });

  await host.tool.transform((tools) => {
    for (const { name, description, input, runsCommands, run } of HANDOFF_TOOLS) {
      tools.add({
        name,
        description,
        input: inputSchema(input),
        options: {
          // Otherwise the tool can only be reached from inside the host's code tool.
          codemode: false,
          // The shell tool checks nothing in a script with no command. This hides ours where that is hidden.
          ...(runsCommands && { permission: 'shell' }),
        },
        execute: async (args, context) => ({ content: await run(args, callOf(context)).finally(instance.hint) }),
      });
    }
  });
}
