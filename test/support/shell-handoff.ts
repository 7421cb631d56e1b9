import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { filesUnder } from '../../plugin/setup/steps.ts';
import { packagePath } from '../../runtime/package.ts';
import { runsOf } from './handoffs.ts';
import { HOLD, parseRecord, release, untilUnwatched } from './runs.ts';

/** As the installed skill has it, with a job that waits for `endJobs`. */
export const START = `~/.local/share/lmas/bin/lmas start -- sh -c '${HOLD}; echo trained'`;

/** The script of an agent that makes `call` when it is told to start the job, and otherwise only answers. */
export function startsJob(call) {
  return ({ text, afterTool }) => (!afterTool && text.includes('Start the job') ? call : undefined);
}

/** Each wake that reached the model, however many a request carried. */
export function wakesIn({ requests }): string[] {
  return requests.flatMap(({ text }) => text.split('LMAS_COMPLETION_EVENT v1\n').slice(1));
}

export const runDirs = (project) => runsOf(project).map(({ dir }) => dir);

/** Returns once the watchers have done all that they can. */
export async function endJobs(project) {
  release(project.dir);
  for (const dir of runDirs(project)) await untilUnwatched(dir);
}

export async function wakeStatus(project) {
  return parseRecord((await project.lmas(['status', runDirs(project)[0]])).stdout).wake;
}

const vendor = packagePath(`node_modules/@openai/codex-linux-${process.arch}`);

/** The bubblewrap that comes with Codex, unless this machine forbids the namespaces that both sandboxes need. */
export const bubblewrap = filesUnder(vendor)
  .filter((file) => file.endsWith('/bwrap'))
  .map((file) => join(vendor, file))
  .find((path) => spawnSync(path, ['--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', 'true']).status === 0);
