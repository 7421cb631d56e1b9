import { findProgram, type Program } from '../../shared/program.ts';

export type OpenCodeProgram = Program & { major: 1 | 2 };

/** The `opencode` on PATH. OpenCode 1 and 2 share that name, so only its version tells them apart. */
export async function findOpenCode(env: NodeJS.ProcessEnv = process.env): Promise<OpenCodeProgram> {
  const program = await findProgram('opencode', 'OpenCode', env);
  return { ...program, major: Number.parseInt(program.version, 10) >= 2 ? 2 : 1 };
}

let found: Promise<OpenCodeProgram> | undefined;

/** Asking for the version takes up to half a second, so a short-lived process asks once, and can ask ahead. */
export function findOpenCodeOnce(): Promise<OpenCodeProgram> {
  found ??= findOpenCode();
  return found;
}
