import type { Stats } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { Withheld } from '../../machines/node/concerns/concern.ts';
import { parseJson } from '../json.ts';
import { readText, writePrivate } from '../system/files.ts';
import { fingerprint } from './file-entry.ts';
import type { FileEntry } from './store.ts';

/** A file this young could change again within one tick of its file system's clock, so its hash is not reused. */
const SETTLED_MS = 2000;

/** Each path's `fingerprint,mode,blob,withheld`. One string a file parses several times faster than an object. */
const Saved = z.record(z.string(), z.string());

/** What earlier snapshots found in the files that have not been touched since. Deleting it only costs time. */
export class KnownFiles {
  readonly #file: string;
  readonly #known: Map<string, string>;
  readonly #settledBefore = Date.now() - SETTLED_MS;
  #hasLearned = false;

  constructor(store: string) {
    this.#file = join(store, 'known-files.json');
    this.#known = new Map(Object.entries(parseJson(Saved, readText(this.#file)) ?? {}));
  }

  recall(path: string, stats: Stats): FileEntry | undefined {
    const [seen, mode = '', blob = '', withheld] = this.#known.get(path)?.split(',') ?? [];
    if (seen !== fingerprint(stats)) return undefined;
    return { mode, blob, withheld: withheld ? Withheld.parse(withheld) : undefined };
  }

  learn(path: string, stats: Stats, { mode, blob, withheld }: FileEntry): void {
    if (stats.ctimeMs > this.#settledBefore) return;
    this.#known.set(path, [fingerprint(stats), mode, blob, withheld].join(','));
    this.#hasLearned = true;
  }

  save(): void {
    if (this.#hasLearned) writePrivate(this.#file, JSON.stringify(Object.fromEntries(this.#known)));
  }
}
