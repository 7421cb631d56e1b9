import { LmasError } from '../../../../runtime/errors.ts';
import { findProgram, type Program } from '../../shared/program.ts';

export type OpenCodeProgram = Program & { major: 1 | 2 };

/** The oldest release of each version that lmas works with, and what goes wrong in those before it. */
const OLDEST = {
  1: { version: '1.18.15', fault: 'asks the model again without end after a prompt from lmas' },
  2: { version: '2.0.29', fault: 'gives a plugin no way to check a permission' },
};

/** The `opencode` on PATH. OpenCode 1 and 2 share that name, so only its version tells them apart. */
export async function findOpenCode(): Promise<OpenCodeProgram> {
  const program = await findProgram('opencode', 'OpenCode');
  return { ...program, major: majorOf(program.version) };
}

let found: Promise<OpenCodeProgram> | undefined;

/** For playing roles. Asking for the version takes up to half a second, so a process asks once, and can ask ahead. */
export function findOpenCodeOnce(): Promise<OpenCodeProgram> {
  found ??= findOpenCode().then((program) => {
    requireSupported(program.version);
    return program;
  });
  return found;
}

export function majorOf(version: string): 1 | 2 {
  return Number.parseInt(version, 10) >= 2 ? 2 : 1;
}

/** Throws for a release that is known to misbehave. A build from source has no number, or 0.0.0. */
export function requireSupported(version: string): void {
  const oldest = OLDEST[majorOf(version)];
  if (version.startsWith('0.0.0') || version.localeCompare(oldest.version, 'en', { numeric: true }) >= 0) return;
  throw new LmasError(`OpenCode ${version} ${oldest.fault}.`, `Upgrade it to ${oldest.version} or later.`);
}
