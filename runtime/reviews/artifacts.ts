import { createReadStream, createWriteStream, existsSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { parseEnv } from 'node:util';
import { redactor } from '../secrets.ts';

const FILES = {
  result: 'result.json',
  prompt: 'prompt.txt',
  command: 'command.json',
  config: 'opencode-config.json',
  stdout: 'stdout.txt',
  stderr: 'stderr.txt',
  transcript: 'session-export.json',
  response: 'response.txt',
};

export type Artifacts = Record<keyof typeof FILES, string>;

/** The files in a step's folder. */
export function artifacts(dir: string): Artifacts {
  return Object.fromEntries(Object.entries(FILES).map(([name, file]) => [name, join(dir, file)])) as Artifacts;
}

/** Masks what this process's environment and the project's `.env` files hold, also as `escaped` would write it. */
export function projectRedactor(root: string, escaped?: (value: string) => string): (text: string) => string {
  const files = readdirSync(root).filter((name) => /^\.env(?!\.(example|sample|template)$)/.test(name));
  const variables = [process.env, ...files.map((name) => variablesIn(join(root, name)))].flatMap((set) =>
    Object.entries(set),
  );
  const written = escaped ? variables.map(([name, value = '']): [string, string] => [name, escaped(value)]) : [];
  return redactor([...variables, ...written]);
}

/** Rewrites a step's files without their secrets, whole lines at a time, since output can be of any size. */
export async function redactArtifacts(dir: string, redact: (text: string) => string): Promise<void> {
  async function* masked(chunks: AsyncIterable<string>): AsyncGenerator<string> {
    let partial = '';
    for await (const chunk of chunks) {
      const end = chunk.lastIndexOf('\n') + 1;
      if (end > 0) yield redact(partial + chunk.slice(0, end));
      partial = end > 0 ? chunk.slice(end) : partial + chunk;
    }
    yield redact(partial);
  }
  const { result: _derived, ...written } = artifacts(dir);
  const rewrite = async (file: string): Promise<void> => {
    const clean = `${file}.${process.pid}`;
    await pipeline(createReadStream(file, 'utf8'), masked, createWriteStream(clean, { mode: 0o600 }));
    renameSync(clean, file);
  };
  await Promise.all(Object.values(written).filter(existsSync).map(rewrite));
}

function variablesIn(path: string): NodeJS.ProcessEnv {
  try {
    return parseEnv(readFileSync(path, 'utf8')) as NodeJS.ProcessEnv;
  } catch {
    // It may be a folder, as a Python environment often is.
    return {};
  }
}
