import { createReadStream, createWriteStream, existsSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { parseEnv } from 'node:util';
import { redactor } from '../../runtime/secrets.ts';

/** Masks what this process's environment and the project's `.env` files hold, also as `escaped` would write it. */
export function projectRedactor(root: string, escaped?: (value: string) => string): (text: string) => string {
  const files = readdirSync(root).filter((name) => /^\.env(?!\.(example|sample|template)$)/.test(name));
  const variables = [process.env, ...files.map((name) => variablesIn(join(root, name)))].flatMap((set) =>
    Object.entries(set),
  );
  const written = escaped ? variables.map(([name, value = '']): [string, string] => [name, escaped(value)]) : [];
  return redactor([...variables, ...written]);
}

/** Rewrites files without their secrets, whole lines at a time, since output can be of any size. */
export async function redactFiles(paths: string[], redact: (text: string) => string): Promise<void> {
  async function* masked(chunks: AsyncIterable<string>): AsyncGenerator<string> {
    let partial = '';
    for await (const chunk of chunks) {
      const end = chunk.lastIndexOf('\n') + 1;
      if (end > 0) yield redact(partial + chunk.slice(0, end));
      partial = end > 0 ? chunk.slice(end) : partial + chunk;
    }
    yield redact(partial);
  }
  const rewrite = async (file: string): Promise<void> => {
    const clean = `${file}.${process.pid}`;
    await pipeline(createReadStream(file, 'utf8'), masked, createWriteStream(clean, { mode: 0o600 }));
    renameSync(clean, file);
  };
  await Promise.all(paths.filter(existsSync).map(rewrite));
}

function variablesIn(path: string): NodeJS.ProcessEnv {
  try {
    return parseEnv(readFileSync(path, 'utf8')) as NodeJS.ProcessEnv;
  } catch {
    // It may be a folder, as a Python environment often is.
    return {};
  }
}
