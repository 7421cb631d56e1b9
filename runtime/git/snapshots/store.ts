import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type * as z from 'zod';
import { sha256 } from '../../hash.ts';
import { parseJson } from '../../json.ts';
import { readText } from '../../system/files.ts';
import { replaceFile } from '../../system/replace-file.ts';
import { objectFormat } from '../repository.ts';

/** Where one loop or review keeps its snapshots. It is beside the log, in the state folder that no reviewer may read. */
export class SnapshotStore {
  readonly root: string;
  readonly dir: string;
  /** Where 0.1.0 kept snapshots. It is only read, since that version's cleanup deletes it. */
  readonly oldDir: string;
  #algorithm: Promise<string> | undefined;

  constructor(root: string, logDir: string) {
    this.root = root;
    this.dir = join(logDir, 'kept');
    this.oldDir = join(logDir, 'snapshots');
  }

  algorithm(): Promise<string> {
    this.#algorithm ??= objectFormat(this.root);
    return this.#algorithm;
  }

  /** Creates one of the store's folders. */
  folder(name: string): string {
    mkdirSync(join(this.dir, name), { recursive: true, mode: 0o700 });
    return join(this.dir, name);
  }

  async withScratch<T>(use: (scratch: string) => Promise<T>): Promise<T> {
    const scratch = mkdtempSync(`${this.folder('scratch')}/`);
    try {
      return await use(scratch);
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  }
}

export function load<T>(schema: z.ZodType<T>, path: string): T | undefined {
  return parseJson(schema, readText(path));
}

/** Saves a record that cannot be derived again. */
export function saveRecord(path: string, record: unknown): void {
  save(path, JSON.stringify(record), { durable: true });
}

/** A name for a file or folder, from an id that may hold any character. */
export function fileNameFor(id: string): string {
  const name = id.replace(/[^\w-]/g, '_');
  return name === id && id.length < 200 ? id : `${name.slice(0, 100)}-${sha256(id).slice(0, 8)}`;
}

/** Replaces a file in one step, and creates its folder. */
export function save(path: string, content: string | Buffer, { durable = false } = {}): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  replaceFile(path, content, { mode: 0o600, fsync: durable });
}
