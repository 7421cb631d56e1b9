import { mkdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join, posix } from 'node:path';
import picomatch from 'picomatch';
import { ifPresent } from '../../errors.ts';
import { isDependencyFolder } from '../generated.ts';
import { isAmong } from '../ignored.ts';
import { pace } from '../pace.ts';
import { filesAt, foldersAbove, isFileOrLink, removeEmptyFolders, statOf } from '../paths.ts';
import { ignoredPaths } from '../repository.ts';
import type { Tree } from '../snapshots/take.ts';
import { identityOf, move } from '../writes/journal.ts';
import { copyFileOrLink } from '../writes/write.ts';
import type { Slot } from './slot.ts';

/** The hosts read the user's denials and instructions from these, so a folder gets them whether `copy` names them or not. */
const HOST_CONFIG =
  /(^|\/)(opencode\.jsonc?|\.opencode|\.claude|\.codex|\.agents|\.mcp\.json|(AGENTS|CLAUDE)(\.\w+)?\.md)(\/|$)/;
/** Claude Code keeps whole checkouts there. */
const HOST_CHECKOUTS = /(^|\/)\.claude\/worktrees$/;

const BUILDS_TARGET = ['CACHEDIR.TAG', '../Cargo.toml', '../pom.xml', '../build.sbt', '../project.clj'];

/**
 * Brings the project's host config and the ignored files that `copy` names. Unchanged copies are not made again, and the
 * node that has the folder keeps its edits to them.
 */
export async function copyIgnored(slot: Slot, project: Tree, copy: string[]): Promise<void> {
  const wanted = await filesToCopy(project, copy);
  const { node, copied } = slot.state();
  const earlier = new Map(copied);
  const edited = new Map([...earlier].filter(([path]) => node !== undefined && !isUnchangedCopy(slot, earlier, path)));
  for (const path of earlier.keys()) {
    await pace();
    if (wanted.has(path) || !isUnchangedCopy(slot, earlier, path)) continue;
    rmSync(join(slot.folder, path));
    removeEmptyFolders(slot.folder, path);
  }
  for (const path of wanted) {
    await pace();
    if (!edited.has(path) && earlier.get(path) !== identities(slot, path)) await copyFile(slot, path);
  }
  const made = [...wanted].map((path): [string, string] => [path, identities(slot, path)]);
  slot.update({ copied: [...new Map([...made, ...edited])] });
}

export function noteCopied(slot: Slot, paths: string[]): void {
  if (paths.length === 0) return;
  slot.update({
    copied: [...slot.state().copied, ...paths.map((path): [string, string] => [path, identities(slot, path)])],
  });
}

/** The ignored files of a node's folder. A folder of dependencies is named, and not entered. */
export async function listIgnored({ folder }: Slot): Promise<string[]> {
  const found: string[] = [];
  const skips = (path: string): boolean => isInstalled(folder, path) && found.push(path) > 0;
  for (const start of (await ignoredPaths(folder)).filter((path) => !skips(path))) {
    for (const path of filesAt(folder, start, skips)) {
      await pace();
      found.push(path);
    }
  }
  return found;
}

/** Whether a file is the node's: neither as it was copied, nor as `setup` made it. */
export function isOwnFile(slot: Slot): (path: string) => boolean {
  const { copied, setup } = slot.state();
  const [copies, made] = [new Map(copied), new Map(setup?.made)];
  return (path: string): boolean =>
    made.get(path) !== identityOf(join(slot.folder, path)) && !isUnchangedCopy(slot, copies, path);
}

/** The ignored files that the node has written, apart from dependencies. */
export async function ownIgnored(slot: Slot): Promise<string[]> {
  const isOwn = isOwnFile(slot);
  return (await listIgnored(slot)).filter((path) => !isInstalled(slot.folder, path) && isOwn(path));
}

/** Moves what the node left to `target`. In the folder it could pass the next node's gate, and cleanup would delete it. */
export async function setAsideIgnored(slot: Slot, target: string): Promise<void> {
  for (const path of await ownIgnored(slot)) {
    await pace();
    move(join(slot.folder, path), join(target, path));
    removeEmptyFolders(slot.folder, path);
  }
}

/** Only some build tools have a `target`. Elsewhere it is a folder like any other, and may hold results. */
function isInstalled(root: string, path: string): boolean {
  const isBuilt = (folder: string): boolean => BUILDS_TARGET.some((name) => statOf(join(root, folder, name)));
  return [...foldersAbove(path), path].some(
    (folder) => isDependencyFolder(folder) && (basename(folder) !== 'target' || isBuilt(folder)),
  );
}

async function filesToCopy({ folder, isExcluded }: Tree, copy: string[]): Promise<Set<string>> {
  const patterns = copy.map((pattern) => posix.normalize(pattern).replace(/\/$/, ''));
  const [isNamed, matches] = [
    isAmong(patterns),
    picomatch(
      patterns.flatMap((glob) => [glob, `${glob}/**`]),
      { dot: true },
    ),
  ];
  const isWanted = (path: string): boolean => HOST_CONFIG.test(path) || isNamed(path) || matches(path);
  const bases = patterns.map((pattern) => picomatch.scan(pattern));
  // Ignored folders can be huge, so one is entered only if something wanted may be in it.
  const mayHoldWanted = (path: string): boolean =>
    bases.some(
      ({ base, glob }) =>
        base.startsWith(`${path}/`) ||
        (/\/|\*\*/.test(glob) && `${path}/`.startsWith(base) && !isDependencyFolder(path)),
    );
  const skips = (path: string): boolean =>
    isExcluded(path) ||
    basename(path) === '.git' ||
    HOST_CHECKOUTS.test(path) ||
    !(isWanted(path) || mayHoldWanted(path));
  const files = new Set<string>();
  for (const start of (await ignoredPaths(folder)).filter((path) => !skips(path))) {
    for (const path of filesAt(folder, start, skips)) {
      await pace();
      if (isWanted(path) && isFileOrLink(statOf(join(folder, path)))) files.add(path);
    }
  }
  return files;
}

/** A link is made absolute, or it would dangle. Among dependencies it stays relative, to reach the node's own code. */
export async function copyFile({ store, folder }: Slot, path: string): Promise<void> {
  const [source, target] = [join(store.root, path), join(folder, path)];
  rmSync(target, { recursive: true, force: true });
  const destination =
    statOf(source)?.isSymbolicLink() &&
    !isInstalled(store.root, dirname(path)) &&
    ifPresent(() => realpathSync(source));
  // A link to the user's dependencies would run the user's code, and an install would empty their copy.
  if (destination && isDependencyFolder(path)) return;
  if (!destination) return copyFileOrLink(source, target);
  mkdirSync(dirname(target), { recursive: true });
  symlinkSync(destination, target);
}

function identities({ store, folder }: Slot, path: string): string {
  return `${identityOf(join(store.root, path))},${identityOf(join(folder, path))}`;
}

function isUnchangedCopy({ folder }: Slot, copied: Map<string, string>, path: string): boolean {
  const identity = identityOf(join(folder, path));
  return identity !== undefined && copied.get(path)?.split(',')[1] === identity;
}
