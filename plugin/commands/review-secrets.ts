import {
  createReadStream,
  createWriteStream,
  type Dirent,
  existsSync,
  opendirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
} from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { parseEnv } from 'node:util';
import { isGenerated } from '../../machines/node/concerns/generated.ts';
import { ifPossible } from '../../runtime/errors.ts';
import { redactor } from '../../runtime/secrets.ts';

const ENV_FILE = /^(?!.*\b(example|sample|template)\b)(\.env|.*\.env$)/;
/** The search is made for each answer of the web view, so it must stay short in a tree of any size. */
const MOST_FOLDERS = 100;
const MOST_ENTRIES = 300;

/** Masks what the environment and the project's `.env` files hold, also as `escaped` would write it. */
export function projectRedactor(
  root: string,
  escaped?: (value: string) => string,
  env: NodeJS.ProcessEnv = process.env,
): (text: string) => string {
  const variables = [env, ...envFiles(root).map(variablesIn)].flatMap((set) => Object.entries(set));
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

/** Those in the folders nearest the top, where a monorepo has its packages. */
function envFiles(root: string): string[] {
  const folders = [root];
  const files: string[] = [];
  for (const folder of folders) {
    const entries =
      folder === root ? readdirSync(root, { withFileTypes: true }) : ifPossible(() => firstEntries(folder));
    for (const entry of entries ?? []) {
      const { name } = entry;
      if (ENV_FILE.test(name)) files.push(join(folder, name));
      else if (
        entry.isDirectory() &&
        folders.length < MOST_FOLDERS &&
        !name.startsWith('.') &&
        !isGenerated(`${name}/`)
      )
        folders.push(join(folder, name));
    }
  }
  return files;
}

function firstEntries(folder: string): Dirent[] {
  const dir = opendirSync(folder);
  try {
    const entries: Dirent[] = [];
    for (let entry = dir.readSync(); entry && entries.length < MOST_ENTRIES; entry = dir.readSync())
      entries.push(entry);
    return entries;
  } finally {
    dir.closeSync();
  }
}

/** It may be a folder, as a Python environment often is, or a secret manager's pipe, whose reader would wait for ever. */
function variablesIn(path: string): NodeJS.ProcessEnv {
  return (
    ifPossible(() => (statSync(path).isFile() ? (parseEnv(readFileSync(path, 'utf8')) as NodeJS.ProcessEnv) : {})) ?? {}
  );
}
