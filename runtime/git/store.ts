import { appendFileSync, existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { deflateSync } from 'node:zlib';
import * as z from 'zod';
import { Withheld } from '../../machines/node/concerns/concern.ts';
import { LmasError } from '../errors.ts';
import { sha256 } from '../hash.ts';
import { parseJson } from '../json.ts';
import { readText } from '../system/files.ts';
import { replaceFile } from '../system/replace-file.ts';

/** `mode` and `blob` are as git has them. A withheld file's content is hashed, and kept nowhere. */
export const FileEntry = z.object({ mode: z.string(), blob: z.string(), withheld: Withheld.optional() });
export type FileEntry = z.infer<typeof FileEntry>;

/** One folder, sorted by name. A string is the hash of a subfolder, so snapshots share what did not change. */
const Folder = z.array(z.tuple([z.string(), z.union([z.string(), FileEntry])]));
export type Folder = z.infer<typeof Folder>;

export function saveFolder(store: string, folder: Folder): string {
  const json = JSON.stringify(folder);
  const hash = sha256(json);
  writeOnce(join(store, 'trees', hash), () => json);
  return hash;
}

export function loadFolder(store: string, hash: string): Folder {
  const folder = parseJson(Folder, readText(join(store, 'trees', hash)));
  if (folder) return folder;
  throw new LmasError(`The snapshot ${hash} is missing from ${store}.`, 'Restore that folder, or start the work anew.');
}

/** Saves `object`, a blob with its header, as a loose object that git can read. */
export function saveBlob(store: string, id: string, object: Buffer): void {
  writeOnce(join(objectsDir(store), id.slice(0, 2), id.slice(2)), () => deflateSync(object, { level: 1 }));
}

/** Lets git find the blobs of another object folder, such as a submodule's, among ours. */
export function borrowObjects(store: string, folder: string): void {
  const info = join(objectsDir(store), 'info');
  mkdirSync(info, { recursive: true, mode: 0o700 });
  appendFileSync(join(info, 'alternates'), `${folder}\n`);
}

export function objectsDir(store: string): string {
  return join(store, 'objects');
}

function writeOnce(path: string, content: () => string | Buffer): void {
  if (existsSync(path)) return;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  replaceFile(path, content(), { mode: 0o600, fsync: false });
}
