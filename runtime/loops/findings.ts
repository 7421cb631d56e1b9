import { join, normalize, resolve } from 'node:path';
import type { Gate } from '../../machines/graph/graph.ts';
import type { LoopState, NodeState } from '../../machines/loop/state.ts';
import { type Change, type Concern, listNames } from '../../machines/node/concerns/concern.ts';
import { buildFolderOf, INSTALL_FOLDERS, isByProduct } from '../../machines/node/concerns/generated.ts';
import { addedLines, isMostlyIn } from '../../machines/node/concerns/lines.ts';
import { extensionOf } from '../../machines/node/concerns/paths.ts';
import { asksOnlyToInstall, asksToDelete, mayBeEmpty } from '../../machines/node/concerns/task.ts';
import { type Findings, movementOf, type Work } from '../../machines/node/work.ts';
import type { Workspace } from '../ports/workspace.ts';
import type { LoopContext } from './context.ts';
import { pathsIn } from './lacks.ts';

export const MOST_FILES = 200;

/** The files that a node has changed, and the concerns that they show. */
export async function findingsOf(
  context: LoopContext,
  node: NodeState,
  workspace: Workspace,
  work: Work,
): Promise<Findings> {
  const { log, examiner } = context;
  const { base, last, saved, hasOutput } = work;
  const {
    start = base,
    opening: { graph, file },
  } = log.state;
  const examined = await examiner.examine(workspace, {
    start,
    saved,
    base,
    now: last,
    graph,
    node: node.spec,
    graphFile: file.path,
  });
  const files = await workspace.changes(base.tree, last.tree);
  const concerns = [
    ...examined.concerns,
    ...(examined.isGitTaskDone || hasOutput ? [] : noChange(node, files, emptyOutputs(context, node, workspace))),
    ...(await takenBack(log.state, node, workspace, files, work)),
  ];
  return { ...examined, concerns, files: files.slice(0, MOST_FILES), fileCount: files.length };
}

/** Whether an output was written since the last look. Only a turn's writes count: a gate or a checkout writes them too. */
export async function wroteOutput(
  context: LoopContext,
  node: NodeState,
  workspace: Workspace,
  tree: string,
): Promise<boolean> {
  const { spec, work, attempts, snapshot } = node;
  // A failed gate that was mended may name other outputs than those that were looked at after the turns.
  const isMended = attempts.at(-1)?.isRecheck && attempts.at(-2)?.failure && !snapshot.context.isIsolated;
  if (!work?.isBusy && !isMended) return false;
  const since = (isMended ? undefined : work?.at) ?? attempts[0]?.startedAt ?? 0;
  const empty = emptyOutputs(context, node, workspace);
  const outputs = [
    ...spec.gate.filesExist,
    ...foldersToInstall(node, workspace),
    ...(await ignoredFilesOf(spec.gate, workspace, tree)),
  ].filter((path) => !empty.includes(normalize(path)));
  return outputs.length > 0 && workspace.wasTouchedSince(since, outputs);
}

/** The files of `files_exist` that hold nothing, as after a `touch`, unless they are meant to. */
function emptyOutputs({ log }: LoopContext, { spec }: NodeState, { folder }: Workspace): string[] {
  const { store } = log.world;
  // On some file systems an empty folder has no size either.
  const isEmpty = (file: string): boolean => store.stat(file)?.size === 0 && !store.exists(`${file}/.`);
  const paths = spec.gate.filesExist.map((path) => normalize(path));
  return paths.filter((path) => isEmpty(resolve(folder, path)) && !mayBeEmpty(spec.description, path));
}

/** The files that the gate's command names, and that no snapshot has. Patching a build or a dependency is no work. */
async function ignoredFilesOf({ command = '', dir }: Gate, workspace: Workspace, tree: string): Promise<string[]> {
  const isOutput = (path: string): boolean =>
    extensionOf(path) !== '' && !buildFolderOf(path) && !path.split('/').some((name) => INSTALL_FOLDERS.includes(name));
  const named = pathsIn(command, dir).filter((path) => isOutput(path) && workspace.missing([path]).length === 0);
  const contents = await Promise.all(named.map((path) => workspace.read(tree, path)));
  return named.filter((_, index) => contents[index] === undefined);
}

function noChange({ attempts }: NodeState, files: Change[], empty: string[]): Concern[] {
  // A log that only grew, such as the one that this loop's own output goes to, is no work.
  const work = files.filter(({ path }) => !isByProduct(path) && !path.endsWith('.log'));
  if (work.some((change) => (change.status === 'added' ? !empty.includes(change.path) : movementOf([change]))))
    return [];
  if (attempts.some(({ jobs }) => jobs.length > 0)) return [];
  const what = empty.length > 0 ? `wrote nothing in ${listNames(empty)}, changed no other file` : 'changed no file';
  return [{ kind: 'no-change', detail: `The node ${what}, and ran no job.` }];
}

/** The dependency folders, if the task is only to fill them. In a worktree that achieves nothing, since they do not land. */
function foldersToInstall({ spec, snapshot }: NodeState, workspace: Workspace): string[] {
  if (snapshot.context.isIsolated || !asksOnlyToInstall(spec.description)) return [];
  const folders = INSTALL_FOLDERS.flatMap((name) => [name, join(spec.gate.dir ?? '', name)]);
  return folders.filter((folder) => workspace.missing([folder]).length === 0);
}

/** A concern for each DONE node whose work this node has wholly reverted, as after `git reset --hard`. Their gates may not show it. */
async function takenBack(
  { nodes }: LoopState,
  { spec }: NodeState,
  workspace: Workspace,
  files: Change[],
  own: Work,
): Promise<Concern[]> {
  // A gate that names a file and passes without it, such as `! test -e old.txt`, asks for its deletion too.
  const gateWords = spec.gate.command?.split(/\s+/) ?? [];
  const isAskedFor = ({ path, status }: Change): boolean =>
    asksToDelete(spec.description, path) || (status === 'deleted' && gateWords.includes(path));
  const touched = new Set(files.filter((change) => !isAskedFor(change)).map(({ path }) => path));
  const concerns: Concern[] = [];
  for (const { spec: earlier, snapshot, findings, work } of nodes.values()) {
    if (snapshot.value !== 'done' || !work || !findings) continue;
    const paths = findings.files.map(({ path }) => path).filter((path) => !isByProduct(path));
    if (paths.length === 0 || !paths.every((path) => touched.has(path))) continue;
    if ((await workspace.changes(work.base.tree, own.last.tree)).some(({ path }) => paths.includes(path))) continue;
    const written = await linesWritten(workspace, work, paths);
    // Work that was moved to other files is still there.
    if (written.size > 0 && isMostlyIn(written, await linesWritten(workspace, own, [...touched]))) continue;
    concerns.push({ kind: 'broken-gate', detail: `It took back all that ${earlier.id} had done.` });
  }
  return concerns;
}

/** The lines that a node's work added to those files. */
export async function linesWritten(workspace: Workspace, { base, last }: Work, paths: string[]): Promise<Set<string>> {
  const [old, now] = await Promise.all([workspace.readAll(base.tree, paths), workspace.readAll(last.tree, paths)]);
  return addedLines(now.map((after, index) => ({ before: old[index], after })));
}
