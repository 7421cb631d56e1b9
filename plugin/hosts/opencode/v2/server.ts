import { printError } from '../../../../runtime/errors.ts';
import { packagePath, readAsset } from '../../../../runtime/package.ts';
import { listProcesses } from '../../../../runtime/system/process/table.ts';
import { openInstance } from '../shared/instance.ts';
import type { Context } from './api.ts';
import { addGuard } from './guard.ts';
import type { LoopContext } from './loop-api.ts';
import { addLoops } from './loops.ts';
import { addSearch } from './search.ts';
import { Shell2 } from './shell.ts';
import { addTools } from './tools.ts';
import { waker2 } from './wake.ts';

const SKILL = 'let-my-agent-sleep';

/** Returns what the host calls when it unloads the project. */
export async function setup(host: LoopContext): Promise<(() => Promise<void>) | undefined> {
  // OpenCode 1 calls this too, with a context that has no sessions.
  if (!host.session) return undefined;
  const shell = new Shell2(host);
  const instance = openInstance({
    major: '2',
    directory: host.location.directory,
    isLongLived: isLongLived(),
    waker: waker2(host.session),
    readSession: (sessionID) => host.session.get({ sessionID }),
    onError: printError,
  });

  await host.shell.hook('create.before', (start) => {
    Object.assign(start.env, instance.shellVariables());
    shell.intercept(start);
  });
  await host.session.hook('context', ({ sessionID }) => instance.noteSession(sessionID));
  await addTools(host, instance, shell);
  await addSearch(host, instance.project);
  await addGuard(host, instance);
  await addSkill(host);
  const loops = await addLoops(host, instance, printError);
  return () => loops.stop().finally(instance.close);
}

async function addSkill(host: Context): Promise<void> {
  const file = `plugin/skills/${SKILL}/SKILL.md`;
  const [, description = '', content = ''] = /^description: (.*)\n---\n([\s\S]*)/m.exec(readAsset(file)) ?? [];
  await host.skill.transform((skills) =>
    skills.add({ id: SKILL, name: SKILL, description, path: packagePath(file), content }),
  );
}

/** A standalone server looks the same under the TUI and under a one-shot command, so its parent has to tell. */
function isLongLived(): boolean {
  if (!process.argv.includes('--stdio')) return true;
  const parent = listProcesses().find(({ pid }) => pid === process.ppid);
  return parent !== undefined && !/ (run|api|session|debug|models|plugin|stats)( |$)/.test(parent.command());
}
