import { existsSync } from 'node:fs';
import { explain } from '../../runtime/errors.ts';
import { VERSION } from '../../runtime/package.ts';
import { exec } from '../../runtime/system/process/exec.ts';
import { clip } from '../../runtime/text.ts';
import { type DoctorOptions, type Finding, fail, type HostSetup, ok, warn } from './host-setup.ts';
import { installDir, launcherPath } from './installed-copy.ts';
import { type OpenAgent, tryAgent } from './try-agent.ts';

export type Checkup = { subject: string; findings: Finding[] };

/** One checkup for the installed copy, then one for each host. A live server may use a copy that is not ours to see. */
export async function* examine(
  hosts: (HostSetup & { engine: OpenAgent })[],
  options: DoctorOptions,
): AsyncIterable<Checkup> {
  if (!options.serverUrl) yield { subject: 'lmas', findings: [await checkCopy()] };
  for (const host of hosts) {
    const findings: Finding[] = [];
    try {
      for await (const finding of host.doctor(options)) findings.push(finding);
      if (!options.serverUrl) findings.push(await tryAgent(host.engine, options));
    } catch (error) {
      findings.push({ level: 'fail', message: explain(error) });
    }
    yield { subject: host.title, findings };
  }
}

async function checkCopy(): Promise<Finding> {
  const install = 'Run `lmas install`.';
  if (!existsSync(launcherPath())) return fail(`There is no copy of lmas in ${installDir()}.`, install);
  const { stdout: version, failure } = await exec(launcherPath(), ['--version']);
  if (failure !== undefined) return fail(`${launcherPath()} does not run: ${clip(failure, 200)}.`, install);
  if (version !== VERSION) return warn(`The hosts use version ${version}, and this is ${VERSION}.`, install);
  return ok(`Version ${VERSION} is installed in ${installDir()}.`);
}
