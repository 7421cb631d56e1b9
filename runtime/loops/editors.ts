import { join, resolve } from 'node:path';
import { isOpen, type NodeState } from '../../machines/loop/state.ts';
import { isOnlyInWorktree } from '../../machines/node/work.ts';
import { ifPossible } from '../errors.ts';
import { parseJson } from '../json.ts';
import { LOG_FILE } from '../log/event-log.ts';
import { splitRecords } from '../log/framing.ts';
import { Envelope } from '../log/records.ts';
import type { Project } from '../ports/project.ts';
import { activityFile, readActivity } from './activity.ts';
import { isOfAnotherTree, type LoopLog, loopStores } from './store.ts';

// Only the logs are asked, since a cleanup deletes the snapshots.

/** `open` is a loop that need not be replayed again. With `trustsJobs`, a change while a node only sleeps is the user's. */
export type EditorOptions = { open?: LoopLog; trustsJobs?: boolean };

/** The nodes that may have changed a graph's file since the user last had a loop take it up, and their loop. */
export function lastEditors(
  project: Project,
  { path, sha256 }: { path: string; sha256: string },
  { open, trustsJobs = false }: EditorOptions,
): { log: LoopLog; editors: NodeState[] } | undefined {
  const savedAt = project.world.store.stat(resolve(project.root, path))?.changedAt ?? 0;
  for (const log of latestFirst(project, open)) {
    const { nodes, removed, opening } = log.state;
    if (opening.file.sha256 === sha256) return undefined;
    const editors = [...nodes.values(), ...removed].filter(
      (node) => hasEdited(log, node, path, savedAt) || mayBeEditing(log, node, savedAt, trustsJobs),
    );
    if (editors.length > 0) return { log, editors };
    if (opening.file.path === path) return undefined;
  }
  return undefined;
}

/** The loops of this working tree, archived ones too, by their last event. Each is replayed only if it is reached. */
function* latestFirst(project: Project, open: LoopLog | undefined): Generator<LoopLog> {
  const found = loopStores(project).flatMap((store) =>
    store.ids().map((id) => ({ store, id, at: lastEventAt(project, join(store.dir, id, LOG_FILE)) })),
  );
  for (const { store, id } of found.sort((a, b) => b.at - a.at)) {
    const log = id === open?.id ? open.refresh() : store.open(id);
    if (log.isReadable && !isOfAnotherTree(project, log)) yield log;
  }
}

/** The file's own time would not do, since a copy or a restore changes it. */
function lastEventAt({ world }: Project, file: string): number {
  const bytes = ifPossible(() => world.store.read(file));
  return parseJson(Envelope, bytes && splitRecords(bytes).lines.at(-1)?.json)?.at ?? 0;
}

function hasEdited({ state }: LoopLog, node: NodeState, path: string, savedAt: number): boolean {
  const { spec, work, findings, attempts } = node;
  if (!work || !findings || isOnlyInWorktree(work)) return false;
  if (path === state.opening.file.path && state.graphEdits.get(spec.id) === work.last.tree) return false;
  // An ignored file is in no snapshot, so only a concern names it.
  const isNamed = findings.concerns.some(({ kind, detail }) => kind === 'changed-rules' && detail.includes(path));
  const isListCut = findings.fileCount > findings.files.length;
  const isInItsTime = attempts.some(({ startedAt, updatedAt }) => startedAt <= savedAt && savedAt <= updatedAt);
  return isNamed || findings.files.some((file) => file.path === path) || (isListCut && isInItsTime);
}

/** Whether the file was saved during work that has not been looked at. */
function mayBeEditing(log: LoopLog, { work, snapshot }: NodeState, savedAt: number, trustsJobs: boolean): boolean {
  if (!work?.isBusy || work.worktree || savedAt < (work.at ?? 0)) return false;
  if (!isOpen(log.state) && savedAt > log.updatedAt) return false;
  const { turn, session } = snapshot.context.conversation;
  if (!turn) return !trustsJobs;
  // A turn that has only waited for its model since the file was saved has not written it.
  const seen = readActivity(log).get(session?.session ?? '');
  return !seen?.isWaitingForModel || savedAt <= (log.world.store.stat(activityFile(log))?.changedAt ?? Infinity);
}
