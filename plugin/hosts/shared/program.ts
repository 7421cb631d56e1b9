import { LmasError } from '../../../runtime/errors.ts';
import { exec, findOnPath } from '../../../runtime/system/process/exec.ts';
import { clip } from '../../../runtime/text.ts';

export type Program = { path: string; version: string };

/** A host's program on PATH, and the version that it reports. */
export async function findProgram(name: string, title: string, env: NodeJS.ProcessEnv = process.env): Promise<Program> {
  const path = programPath(name, title, env);
  const { stdout, failure } = await exec(path, ['--version'], { env, timeoutMs: 60_000 });
  const version = failure === undefined ? /\d+\.\d+\.\d+\S*/.exec(stdout)?.[0] : undefined;
  if (version) return { path, version };
  const said = clip(failure ?? stdout, 200);
  throw new LmasError(`\`${path} --version\` gave no version (${said}).`, `Repair or reinstall ${title}.`);
}

export function programPath(name: string, title: string, env: NodeJS.ProcessEnv = process.env): string {
  const path = findOnPath(name, env);
  if (path) return path;
  throw new LmasError(`There is no \`${name}\` on PATH.`, `Install ${title}, or add its folder to PATH.`);
}
