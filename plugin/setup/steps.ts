import { accessSync, constants, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { explain, ifPresent, LmasError } from '../../runtime/errors.ts';
import { replaceFile } from '../../runtime/system/replace-file.ts';

/** Undefined stands for no file. */
export type FileChange = { path: string; before: Buffer | undefined; after: Buffer | undefined };

/** One line of what `install` or `uninstall` will do. With no changes, it is done already. */
export type Step = {
  summary: string;
  changes: FileChange[];
  /** A folder of ours, whose emptied subfolders go too. */
  owned?: string;
};

/** What it takes for the file at `path` to hold `content`, or to be gone. */
export function changeFile(path: string, content: Buffer | string | undefined): FileChange[] {
  const before = ifPresent(() => readFileSync(path));
  const after = typeof content === 'string' ? Buffer.from(content) : content;
  const isSame = before && after ? before.equals(after) : before === after;
  return isSame ? [] : [{ path, before, after }];
}

/** What it takes for a folder of ours to hold `files` and nothing else. */
export function changeFolder(summary: string, folder: string, files: Map<string, string> = new Map()): Step {
  const names = new Set([...files.keys(), ...filesUnder(folder)]);
  return {
    summary,
    changes: [...names].flatMap((name) => changeFile(join(folder, name), files.get(name))),
    owned: folder,
  };
}

/** Relative to `folder`, which need not exist. */
export function filesUnder(folder: string): string[] {
  const entries = ifPresent(() => readdirSync(folder, { recursive: true, withFileTypes: true })) ?? [];
  return entries
    .filter((entry) => !entry.isDirectory())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)));
}

/** Makes every change, in order, or none. */
export function applySteps(steps: Step[]): void {
  const changes = steps.flatMap((step) => step.changes);
  const stale = changes.find(({ path, before }) => changeFile(path, before).length > 0);
  if (stale) throw new LmasError(`${stale.path} has just been changed by something else.`, 'Try again.');
  const undo: (() => void)[] = [];
  for (const { path, before, after } of changes) {
    try {
      // Replacing a file takes no right to the file itself, and one that the user made read-only must stay as it is.
      ifPresent(() => accessSync(path, constants.W_OK));
      const created = mkdirSync(dirname(path), { recursive: true });
      if (created) undo.unshift(() => rmSync(created, { recursive: true, force: true }));
      put(path, after);
      undo.unshift(() => put(path, before));
    } catch (error) {
      for (const revert of undo) revert();
      throw new LmasError(`Cannot write ${path}: ${explain(error).replace(/\.?$/, '.')}`, 'Nothing was changed.');
    }
  }
  for (const { owned } of steps) if (owned) removeEmptyFolders(owned);
}

function put(path: string, content: Buffer | undefined): void {
  const isScript = content?.toString('utf8', 0, 2) === '#!';
  if (content) replaceFile(path, content, { mode: isScript ? 0o755 : undefined });
  else rmSync(path, { force: true });
}

function removeEmptyFolders(folder: string): void {
  const entries = ifPresent(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  for (const entry of entries) if (entry.isDirectory()) removeEmptyFolders(join(folder, entry.name));
  if (ifPresent(() => readdirSync(folder))?.length === 0) ifPresent(() => rmdirSync(folder));
}
