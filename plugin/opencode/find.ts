import { LmasError } from '../../runtime/errors.ts';
import { exec, findOnPath } from '../../runtime/process/exec.ts';
import { clip } from '../../runtime/text.ts';

export type OpenCodeProgram = { path: string; version: string; major: 1 | 2 };

/** The `opencode` on PATH. OpenCode 1 and 2 share that name, so only its version tells them apart. */
export async function findOpenCode(env: NodeJS.ProcessEnv = process.env): Promise<OpenCodeProgram> {
  const path = findOnPath('opencode', env);
  if (!path) throw new LmasError('There is no `opencode` on PATH.', 'Install OpenCode, or add its folder to PATH.');
  const { stdout, failure } = await exec(path, ['--version'], { env, timeoutMs: 60_000 });
  // OpenCode 1 prints `1.19.5`, OpenCode 2 `opencode v2.2.5`.
  const version = failure === undefined ? /\d+\.\d+\.\d+\S*/.exec(stdout)?.[0] : undefined;
  if (!version) {
    throw new LmasError(
      `\`${path} --version\` gave no version (${clip(failure ?? stdout, 200)}).`,
      'Repair or reinstall OpenCode.',
    );
  }
  return { path, version, major: Number.parseInt(version, 10) >= 2 ? 2 : 1 };
}
