import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Checkpoint } from '../../../machines/node/concerns/concern.ts';
import { Notes } from '../../../machines/node/concerns/notes.ts';
import { LmasError } from '../../errors.ts';
import { sha256 } from '../../hash.ts';
import { readText, writePrivate } from '../../system/files.ts';

/** Texts kept beside a log under their hashes, so that equal notes have one id. */
export class NoteStore {
  readonly #dir: string;

  constructor(logDir: string) {
    this.#dir = join(logDir, 'checkpoints');
  }

  save(text: string): string {
    const id = sha256(text);
    if (existsSync(join(this.#dir, id))) return id;
    mkdirSync(this.#dir, { recursive: true, mode: 0o700 });
    writePrivate(join(this.#dir, id), text, { durable: true });
    return id;
  }

  load(id: string): string {
    const text = readText(join(this.#dir, id));
    if (text !== undefined) return text;
    throw new LmasError(`The checkpoint ${id} is missing from ${this.#dir}.`, 'Restore it, or start the work anew.');
  }

  saveNotes(notes: Notes): string {
    return this.save(JSON.stringify(notes));
  }

  /** Undefined for a checkpoint from a log of format 1, which has only a snapshot. */
  notesOf({ rest }: Checkpoint): Notes | undefined {
    return rest === undefined ? undefined : Notes.parse(JSON.parse(this.load(rest)));
  }
}
