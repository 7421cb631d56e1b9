import { findProgram, type Program } from '../program.ts';

export type OpenCodeProgram = Program & { major: 1 | 2 };

/** The `opencode` on PATH. OpenCode 1 and 2 share that name, so only its version tells them apart. */
export async function findOpenCode(env: NodeJS.ProcessEnv = process.env): Promise<OpenCodeProgram> {
  const program = await findProgram('opencode', 'OpenCode', env);
  return { ...program, major: Number.parseInt(program.version, 10) >= 2 ? 2 : 1 };
}
