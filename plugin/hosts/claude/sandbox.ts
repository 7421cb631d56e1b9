import { exec, findOnPath } from '../../../runtime/system/process/exec.ts';
import { sandboxFault } from '../shared/sandbox-fault.ts';

const TRIAL = '--ro-bind / / --dev /dev --unshare-net --unshare-pid --proc /proc /bin/sh -c :'.split(' ');

const tryBubblewrap = sandboxFault(() => exec('bwrap', TRIAL, { cwd: '/', timeoutMs: 60_000 }));

/** Why Claude Code's sandbox cannot run a command here, and what would let it. Claude Code finds out only by failing. */
export async function whyNoSandbox(): Promise<{ why: string; mend: string } | undefined> {
  if (process.platform === 'darwin') return undefined;
  if (!['bwrap', 'socat'].every((name) => findOnPath(name)))
    return { why: 'needs bubblewrap and socat', mend: 'Install both' };
  const fault = await tryBubblewrap();
  return fault === undefined ? undefined : { why: `cannot start here (${fault})`, mend: 'Allow user namespaces' };
}
