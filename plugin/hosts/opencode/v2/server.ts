import { printError } from '../../../../runtime/errors.ts';
import { packagePath, readAsset } from '../../../../runtime/package.ts';
import type { Parent } from '../../../../runtime/ports/agent.ts';
import { listProcesses } from '../../../../runtime/system/process/table.ts';
import { SLASH_COMMANDS } from '../../../commands/slash.ts';
import type { Dependencies } from '../shared/dependencies.ts';
import { openInstance } from '../shared/instance.ts';
import { type Loops, openLoops } from '../shared/loops.ts';
import { serverApi } from '../shared/server-api.ts';
import type { Context } from './api.ts';
import { Client2 } from './client.ts';
import { environmentReader } from './environment.ts';
import { addGuard } from './guard.ts';
import { addReaders } from './readers.ts';
import { runningService, shareEnvironment } from './service.ts';
import { Shell2 } from './shell.ts';
import { addShellVariables } from './shell-variables.ts';
import { addTools } from './tools.ts';
import { waker2 } from './wake.ts';

const SKILL = 'let-my-agent-sleep';

/** Returns what the host calls when it unloads the project. */
export async function setup(
  host: Context,
  { openAgents, outsideWaker }: Dependencies,
): Promise<(() => Promise<void>) | undefined> {
  // OpenCode 1 calls this too, with a context that has no sessions.
  if (!host.session) return undefined;
  const { directory } = host.location;
  const shell = new Shell2(host);
  const environment = await environmentReader(host);
  const client = pluginClient(host, environment);
  const instance = openInstance({
    major: 2,
    directory,
    isLongLived: isLongLived(),
    waker: waker2(host.session),
    outsideWaker,
    client,
    onError: printError,
  });

  await addShellVariables(host, instance);
  await host.shell.hook('create.before', (start) => shell.intercept(start));
  await addTools(host, instance, shell);
  await addReaders(host, instance);
  await addGuard(host, instance);
  await addSkill(host);
  const loops = openLoops(instance, { openAgents, options: host.options, environment, onError: printError });
  await addCommands(host, loops);

  const unloaded = new AbortController();
  // Events only save the wait for the next poll.
  listen(host, client, unloaded.signal).catch(() => {});
  return () => {
    unloaded.abort();
    return loops.stop().finally(instance.close);
  };
}

function pluginClient(host: Context, environment: Parent['environment']): Client2 {
  // Only HTTP can set a session's environment. A standalone server has no port, and has the user's already.
  const client = new Client2(host, async (session) => {
    const service = process.argv.includes('--service') ? runningService() : undefined;
    const parent = service && (await client.read(session))?.parent;
    if (service && parent)
      await shareEnvironment(serverApi(service, host.location.directory), session, await environment(parent));
  });
  return client;
}

async function listen(host: Context, client: Client2, signal: AbortSignal): Promise<void> {
  for await (const event of host.event.subscribe({ signal })) client.handleEvent(event);
}

async function addCommands(host: Context, loops: Loops): Promise<void> {
  await host.command.transform((commands) => {
    for (const command of SLASH_COMMANDS) {
      const { name, description } = command;
      commands.add({
        name,
        description,
        execute: ({ sessionID, prompt }) => loops.run(command, sessionID, prompt.text),
      });
    }
  });
}

async function addSkill(host: Context): Promise<void> {
  const file = `plugin/skills/${SKILL}/SKILL.md`;
  const [, description = '', content = ''] = /^description: (.*)\n---\n([\s\S]*)/m.exec(readAsset(file)) ?? [];
  await host.skill.transform((skills) =>
    skills.add({ id: SKILL, name: SKILL, description, path: packagePath(file), content }),
  );
}

/** A standalone server looks the same under the TUI and under a one-shot command, so its parent's command line decides. */
function isLongLived(): boolean {
  if (!process.argv.includes('--stdio')) return true;
  const parent = listProcesses().find(({ pid }) => pid === process.ppid);
  return parent !== undefined && !/ (run|api|session|debug|models|plugin|stats)( |$)/.test(parent.command());
}
