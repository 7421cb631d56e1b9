import { lutimesSync, mkdirSync, renameSync, rmdirSync, rmSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import * as z from 'zod';
import { crashPoint } from '../../log/crash-point.ts';
import { pace } from '../pace.ts';
import { foldersAbove, removeEmptyFolders, statOf, unlessDenied, walk } from '../paths.ts';
import { tryLink } from '../snapshots/keep.ts';
import { fileNameFor, load, saveRecord } from '../snapshots/store.ts';

/** One path to write, with the identity of the file that is there and of the one to put there, if any. */
const Step = z.object({ path: z.string(), old: z.string().optional(), new: z.string().optional() });
export type Step = z.infer<typeof Step>;

/** `result` is for the caller, who may be another process by the time that the write is done. */
const Plan = z.object({
  id: z.string(),
  /** The inode of the journal's folder, by which a copied journal is recognised. */
  inode: z.number(),
  phase: z.enum(['writing', 'written', 'reverting']),
  steps: z.array(Step),
  result: z.unknown(),
});
type Plan = z.infer<typeof Plan>;

/** Where the journals of `folder` go, and the edits that they displace. Files are moved, so all are on one file system. */
export type Journals = { folder: string; dir: string; savedDir: string };

/** Stays the same when a file is renamed or linked, and changes when it is written. A folder has none. */
export function identityOf(file: string): string | undefined {
  const stats = statOf(file);
  return stats && !stats.isDirectory() ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.mode}` : undefined;
}

/**
 * One change of a folder that somebody may be editing. No file is overwritten: the old one is moved into `old/` and
 * checked there, and the new one is linked in, which fails if the name is taken. Every step can be repeated after a kill.
 */
export class Journal {
  readonly folder: string;
  readonly dir: string;
  readonly #savedDir: string;

  constructor({ folder, dir, savedDir }: Journals, id: string) {
    this.folder = folder;
    this.dir = join(dir, fileNameFor(id));
    this.#savedDir = savedDir;
  }

  plan(): Plan | undefined {
    return load(Plan, join(this.dir, 'plan.json'));
  }

  /** Whether its plan was made elsewhere. A cloned repository could ship one that moves any file of the user's. */
  get isForeign(): boolean {
    const plan = this.plan();
    return plan !== undefined && plan.inode !== statSync(this.dir).ino;
  }

  /** Where the file for `path` waits, and where the one that it replaces goes. */
  fileIn(place: 'new' | 'old', path: string): string {
    return join(this.dir, place, path);
  }

  begin(steps: Step[], result: unknown): void {
    // Deletions come first, since a new file or folder may need the name.
    const ordered = [...steps.filter((step) => !step.new), ...steps.filter((step) => step.new)];
    this.#record({ id: String(Date.now()), inode: statSync(this.dir).ino, phase: 'writing', steps: ordered, result });
  }

  /** Carries out the plan. If a path is not as planned, it takes back what it wrote and returns that path. */
  async write(): Promise<string | undefined> {
    const plan = this.plan();
    if (plan?.phase !== 'writing') return undefined;
    for (const step of plan.steps) {
      await pace();
      if (this.#writeStep(step)) continue;
      await this.revert({ overEdits: false });
      return step.path;
    }
    this.#record({ ...plan, phase: 'written' });
    return undefined;
  }

  /**
   * Puts the old files back, and forgets the plan. A file edited since it was written stays, unless `overEdits` is set.
   * Returns the paths at which it saved the edits that it replaced.
   */
  async revert({ overEdits }: { overEdits: boolean }): Promise<string[]> {
    const plan = this.plan();
    if (!plan) return [];
    this.#record({ ...plan, phase: 'reverting' });
    const savedIn = join(this.#savedDir, plan.id);
    for (const step of plan.steps.toReversed()) {
      await pace();
      await invalidateBytecode(join(this.folder, step.path), this.fileIn('old', step.path));
      this.#revertStep(step, join(savedIn, step.path), overEdits);
    }
    rmSync(join(this.dir, 'plan.json'));
    crashPoint('file-write');
    await rm(this.dir, { recursive: true });
    return [...walk(savedIn, '')].flatMap(({ path, isFolder }) => (isFolder ? [] : join(savedIn, path)));
  }

  /** Moves the files that a finished write replaced to where cleanup leaves them. Returns that folder, if there are any. */
  saveReplaced(): string | undefined {
    const plan = this.plan();
    if (plan?.phase !== 'written') return undefined;
    const [old, savedIn] = [this.fileIn('old', ''), join(this.#savedDir, `undone-${plan.id}`)];
    if (statOf(old)) move(old, savedIn);
    return statOf(savedIn) && savedIn;
  }

  #record(plan: Plan): void {
    crashPoint('file-write');
    saveRecord(join(this.dir, 'plan.json'), plan);
    crashPoint('file-write');
  }

  #writeStep(step: Step): boolean {
    const { file, staged, old } = this.#filesOf(step);
    if (step.new && !statOf(staged)) return true;
    if (this.#isBlocked(step.path)) return !step.new;
    if (step.old && !statOf(old)) {
      if (identityOf(file) !== step.old) return false;
      move(file, old);
    }
    if (step.old && identityOf(old) !== step.old) return false;
    if (step.new) return place(staged, file);
    removeEmptyFolders(this.folder, step.path);
    return true;
  }

  #revertStep(step: Step, saved: string, overEdits: boolean): void {
    const { file, staged, old } = this.#filesOf(step);
    const isBlocked = this.#isBlocked(step.path);
    const now = isBlocked ? undefined : identityOf(file);
    const wasWritten = step.old ? identityOf(old) !== undefined : !statOf(staged) || now === step.new;
    if (!wasWritten) return;
    if (now !== undefined && now !== identityOf(old) && (overEdits || now === step.new)) {
      move(file, saved);
    }
    if (step.new && identityOf(saved) === step.new) {
      rmSync(saved);
      removeEmptyFolders(dirname(this.#savedDir), relative(dirname(this.#savedDir), saved));
    }
    // With its old time, make and cargo would keep what they built from the file that stood in for it.
    touch(old);
    if (!step.old) removeEmptyFolders(this.folder, step.path);
    else if (isBlocked || !place(old, file)) move(old, saved);
  }

  #filesOf({ path }: Step): Record<'file' | 'staged' | 'old', string> {
    return { file: join(this.folder, path), staged: this.fileIn('new', path), old: this.fileIn('old', path) };
  }

  /** Whether a file or a link stands where a folder above `path` should be. A link could lead out of the tree. */
  #isBlocked(path: string): boolean {
    return foldersAbove(path).some((above) => identityOf(join(this.folder, above)) !== undefined);
  }
}

/** Python reuses its bytecode if the source's size and time in seconds are unchanged, so this waits for the next second. */
export async function invalidateBytecode(file: string, replacement: string): Promise<void> {
  if (!file.endsWith('.py')) return;
  const [old, next] = [statOf(file), statOf(replacement)];
  if (!old || old.size !== next?.size) return;
  // The file system's clock may be a tick behind ours.
  const wait = (Math.floor(old.mtimeMs / 1000) + 1) * 1000 + 20 - Date.now();
  if (wait > 0) await setTimeout(Math.min(wait, 1020));
  touch(replacement);
}

function touch(file: string): void {
  unlessDenied(() => lutimesSync(file, new Date(), new Date()));
}

export function move(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  renameSync(from, to);
  crashPoint('file-write');
}

/** Moves `source` to `file`, unless something else is there. */
function place(source: string, file: string): boolean {
  if (statOf(file)?.isDirectory() && !removeIfEmpty(file)) return false;
  mkdirSync(dirname(file), { recursive: true });
  // On macOS a hard link to a symbolic link names its target instead.
  if (statOf(source)?.isFile() && tryLink(source, file)) crashPoint('file-write');
  const there = statOf(file);
  if (there && there.ino !== statOf(source)?.ino) return false;
  if (there) rmSync(source);
  else renameSync(source, file);
  crashPoint('file-write');
  return true;
}

function removeIfEmpty(folder: string): boolean {
  const inside = [...walk(folder, '')];
  if (inside.some(({ isFolder }) => !isFolder)) return false;
  for (const { path } of [...inside.reverse(), { path: '' }]) rmdirSync(join(folder, path));
  return true;
}
