import picomatch from 'picomatch';
import { putBackParts } from '../../../machines/node/concerns/checks/changed-parts.ts';
import { findChecks, needsOldPaths, needsText } from '../../../machines/node/concerns/checks/find-checks.ts';
import type { GateUse } from '../../../machines/node/concerns/checks/gate-use.ts';
import type { Change, Check, Edit } from '../../../machines/node/concerns/concern.ts';
import { changedNames } from '../../../machines/node/concerns/notes.ts';
import type { Workspace } from '../../ports/workspace.ts';
import type { NoteStore } from './note-store.ts';
import { filesOf, readEdits, type Work } from './snapshots.ts';

/** The checks that a node changed, each with a snapshot that has it as it was. */
export async function changedChecks(work: Work, use: GateUse, protect: string[], store: NoteStore): Promise<Check[]> {
  const { workspace, task, changes, before } = work;
  const isWanted = ({ path, withheld }: Change): boolean => withheld !== 'large' && needsText(path, use);
  const read = await readEdits(work, changes.filter(isWanted));
  const ignored = ignoredEdits(work, store);
  const edits = [...read, ...changes.filter((change) => !isWanted(change)), ...ignored];
  const oldPaths = edits.some(needsOldPaths) ? await before.list() : [];
  const found = findChecks({ task, use, edits, oldPaths, isProtected: protectedBy(protect) });
  const texts = new Map<string, string>();
  for (const { edit, parts } of found) {
    if (parts) texts.set(edit.path, putBackParts(edit.path, edit.before ?? '', edit.after ?? '', parts));
    else if (ignored.includes(edit) && edit.before !== undefined) texts.set(edit.path, edit.before);
  }
  const tree = texts.size > 0 ? await workspace.withFiles(before.tree, texts) : before.tree;
  return found.map(({ edit, parts }) => ({ path: edit.path, tree, ...(parts && { parts }) }));
}

/** As `Examiner.combine`. */
export async function combineChecks(workspace: Workspace, checks: Check[], tree: string): Promise<Check[]> {
  const final = filesOf(workspace, tree);
  const whole = new Map<string, Check>();
  const texts = new Map<string, string>();
  for (const check of checks.toReversed()) {
    const { path, parts } = check;
    if (!parts) {
      whole.set(path, check);
      texts.delete(path);
      continue;
    }
    const later = whole.get(path);
    const rest = texts.get(path) ?? (await (later ? filesOf(workspace, later.tree) : final).read(path));
    const old = (await filesOf(workspace, check.tree).read(path)) ?? '';
    if (rest !== undefined) texts.set(path, putBackParts(path, old, rest, parts));
    // No snapshot has an ignored file, so this one stays as its node left the rest of it.
    else if (workspace.missing([path]).length === 0) texts.set(path, old);
  }
  const merged = texts.size > 0 ? await workspace.withFiles(tree, texts) : tree;
  for (const path of texts.keys()) whole.set(path, { path, tree: merged });
  return [...whole.values()];
}

/** The changes to runner configuration that git ignores. One that only began or ceased to be ignored is among the rest. */
function ignoredEdits({ base, now, changes }: Work, store: NoteStore): Edit[] {
  const visible = new Set(changes.map(({ path }) => path));
  return changedNames(base.configs, now.configs)
    .filter((path) => !visible.has(path))
    .map((path) => {
      const [before, after] = [base.configs[path], now.configs[path]].map((id) => id && store.load(id));
      const status = before === undefined ? 'added' : after === undefined ? 'deleted' : 'modified';
      return { path, status, before, after };
    });
}

/** A folder stands for all that is in it, and a glob with no slash, such as `*.csv`, matches at any depth. */
export function protectedBy(globs: string[]): (path: string) => boolean {
  const patterns = globs.flatMap((glob) => [/^[^/]*\*[^/]*$/.test(glob) ? `**/${glob}` : glob, `${glob}/**`]);
  const isMatch = picomatch(patterns, { dot: true, nonegate: true });
  return (path: string): boolean => isMatch(path);
}
