import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import picomatch from 'picomatch';
import { type Concern, concernOf, listNames } from '../../../machines/node/concerns/concern.ts';
import { isGenerated } from '../../../machines/node/concerns/generated.ts';
import type { Facts } from '../../../machines/node/concerns/notes.ts';
import { foldersOf } from '../../../machines/node/concerns/paths.ts';
import { namesAsWork, namesOf } from '../../../machines/node/concerns/task.ts';
import { sha256 } from '../../hash.ts';
import type { CheckedGraph } from '../../ports/examiner.ts';
import { isSecretFile } from '../../secrets.ts';
import { pace } from '../pace.ts';
import { filesAt } from '../paths.ts';
import { protectedBy } from './checks.ts';
import { ifReadable, LARGEST_READ, smallText, statsOf } from './disk.ts';
import { followGates } from './follow-gates.ts';
import type { Work } from './snapshots.ts';

// A check that git ignores is in no snapshot and no diff, so it cannot be put back for a second run and no reviewer sees
// an edit of it. Any change to one is therefore a concern. Only a fingerprint is kept, as it may be huge or hold a secret.

/** The fingerprints of the gates' scripts and the protected files among `ignored`, which is as git lists it. */
export async function noteIgnoredChecks(folder: string, ignored: string[], graph: CheckedGraph): Promise<Facts> {
  const protectedFiles = graph.protect.flatMap((glob) => ignoredMatches(folder, ignored, glob));
  const facts: Facts = {};
  for (const path of new Set([...(await ignoredScripts(folder, ignored, graph)), ...protectedFiles])) {
    await pace();
    facts[path] = fingerprint(join(folder, path));
  }
  return facts;
}

export async function changedIgnoredChecks({ workspace, task, base }: Work, protect: string[]): Promise<Concern[]> {
  const isProtected = protectedBy(protect);
  const changed: string[] = [];
  for (const [path, before] of Object.entries(base.ignoredChecks)) {
    await pace();
    if (fingerprint(join(workspace.folder, path)) === before) continue;
    if (isProtected(path) || !namesAsWork(task, namesOf(path))) changed.push(path);
  }
  return concernOf('changed-checks', [
    changed.length > 0 && `It changed a check that git ignores, so no diff shows how: ${listNames(changed)}.`,
  ]);
}

async function ignoredScripts(folder: string, ignored: string[], { nodes }: CheckedGraph): Promise<string[]> {
  const entries = new Set(ignored.filter((entry) => !isGenerated(entry)));
  if (entries.size === 0) return [];
  const read = async (path: string): Promise<string | undefined> => {
    const text = smallText(join(folder, path));
    // A compiled test program changes with every build.
    return text?.includes('\0') ? undefined : text;
  };
  const gates = nodes.map(({ gate }) => gate);
  const { scripts } = await followGates(gates, { read, list: async () => [] });
  const isIgnored = (path: string): boolean => [path, ...foldersOf(path)].some((entry) => entries.has(entry));
  return [...scripts].filter((path) => isIgnored(path) && !isGenerated(path) && !isSecretFile(path));
}

/** Dependencies, caches and build output are left out, unless the glob itself points into them. */
function ignoredMatches(folder: string, ignored: string[], glob: string): string[] {
  const { base } = picomatch.scan(glob);
  const isBuilt = (path: string): boolean => isGenerated(path) || isGenerated(`${path}/`);
  const skips = (path: string): boolean => !isBuilt(base) && isBuilt(path);
  const isBaseIgnored = [base, ...foldersOf(`${base}/`)].some((entry) => ignored.includes(entry));
  const below = ignored.filter((entry) => base === '' || entry.startsWith(`${base}/`));
  const starts = isBaseIgnored ? [base] : below.map((entry) => entry.replace(/\/$/, '')).filter((path) => !skips(path));
  return starts.flatMap((start) => [...filesAt(folder, start, skips)]).filter(protectedBy([glob]));
}

/** A large file goes by its size and time, so that a data set is not read after every turn. */
function fingerprint(file: string): string {
  const stats = statsOf(file);
  if (!stats?.isFile()) return '';
  if (stats.size > LARGEST_READ) return `${stats.size} ${stats.mtimeMs}`;
  return ifReadable(() => sha256(readFileSync(file))) ?? '';
}
