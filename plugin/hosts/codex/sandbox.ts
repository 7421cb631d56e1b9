import { tmpdir } from 'node:os';
import { LmasError } from '../../../runtime/errors.ts';
import type { SessionSpec } from '../../../runtime/ports/agent.ts';
import { exec } from '../../../runtime/system/process/exec.ts';
import { sandboxFault } from '../shared/sandbox-fault.ts';
import { codexPath } from './server.ts';

const WAYS_OUT = {
  read: 'Allow user namespaces, or give reviews and the root cause to another agent.',
  write: 'Allow user namespaces, or put sandbox_mode = "danger-full-access" in its config.toml.',
};

export const trySandbox: () => Promise<string | undefined> = sandboxFault(() =>
  exec(codexPath(), ['sandbox', '-P', ':read-only', '--', '/bin/sh', '-c', ':'], { cwd: tmpdir(), timeoutMs: 60_000 }),
);

/** Codex itself opens a session all the same, in which every command fails. */
export async function requireSandbox(access: SessionSpec['access']): Promise<void> {
  const fault = await trySandbox();
  if (fault === undefined) return;
  const loss = access === 'read' ? 'a reviewer could read no file' : 'no command could run';
  throw new LmasError(`Codex's sandbox cannot start here, so ${loss} (${fault}).`, WAYS_OUT[access]);
}
