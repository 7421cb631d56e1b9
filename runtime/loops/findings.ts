import { join } from 'node:path';
import type { Gate } from '../../machines/graph/graph.ts';
import type { LoopState, NodeState } from '../../machines/loop/state.ts';
import type { Change, Concern } from '../../machines/node/concerns/concern.ts';
import { buildFolderOf, INSTALL_FOLDERS, isByProduct } from '../../machines/node/concerns/generated.ts';
import { isMostlyIn, linesOf, without } from '../../machines/node/concerns/lines.ts';
import { extensionOf } from '../../machines/node/concerns/paths.ts';
import { asksOnlyToInstall, asksToDelete } from '../../machines/node/concerns/task.ts';
import { type Findings, movementOf, type Work } from '../../machines/node/work.ts';
import type { Workspace } from '../ports/workspace.ts';
import type { LoopContext } from './context.ts';
import { pathsIn } from './lacks.ts';

export const MOST_FILES = 200;

/** The files that a node has changed, and the concerns that they show. */
export async function findingsOf(
  { log, examiner }: LoopContext,
  node: NodeState,
  workspace: Workspace,
  work: Work,
): Promise<Findings> {
  const { base, last, saved = [], hasOutput } = work;
  const {
    start = base,
    opening: { graph, file },
  } = log.state;
  const examined = await examiner.examine(workspace, {
    start,
    saved: [...saved, ...[...log.state.nodes.values()].flatMap((each) => each.work?.saved ?? [])],
    base,
    now: last,
    graph,
    node: node.spec,
    graphFile: file.path,
  });
  const files = await workspace.changes(base.tree, last.tree);
  const concerns = [
    ...examined.concerns,
    ...(examined.isGitTaskDone || hasOutput ? [] : noChange(node, files)),
    ...(await takenBack(log.state, node, workspace, files, work)),
  ];
  return { ...examined, concerns, files: files.slice(0, MOST_FILES), fileCount: files.length };
}

/** Whether an output was written since the last look. Only a turn's writes count: a gate or a checkout writes them too. */
export async function wroteOutput(node: NodeState, workspace: Workspace, tree: string): Promise<boolean> {
  const { spec, work, attempts, snapshot } = node;
  // A failed gate that was mended may name other outputs than those that were looked at after the turns.
  const isMended = attempts.at(-1)?.isRecheck && attempts.at(-2)?.failure && !snapshot.context.isIsolated;
  if (!work?.isBusy && !isMended) return false;
  const since = (isMended ? undefined : work?.at) ?? attempts[0]?.startedAt ?? 0;
  const outputs = [
    ...spec.gate.filesExist,
    ...foldersToInstall(node, workspace),
    ...(await ignoredFilesOf(spec.gate, workspace, tree)),
  ];
  return outputs.length > 0 && workspace.wasTouchedSince(since, outputs);
}

/** The files that the gate's command names, and that no snapshot has. Patching a build or a dependency is no work. */
async function ignoredFilesOf({ command = '', dir }: Gate, workspace: Workspace, tree: string): Promise<string[]> {
  const isOutput = (path: string): boolean =>
    extensionOf(path) !== '' && !buildFolderOf(path) && !path.split('/').some((name) => INSTALL_FOLDERS.includes(name));
  const named = pathsIn(command, dir).filter((path) => isOutput(path) && workspace.missing([path]).length === 0);
  const contents = await Promise.all(named.map((path) => workspace.read(tree, path)));
  return named.filter((_, index) => contents[index] === undefined);
}

function noChange({ attempts }: NodeState, files: Change[]): Concern[] {
  // A log that only grew, such as the one that this loop's own output goes to, is no work.
  const work = files.filter(({ path }) => !isByProduct(path) && !path.endsWith('.log'));
  if (work.some((change) => change.status === 'added' || movementOf([change]))) return [];
  if (attempts.some(({ jobs }) => jobs.length > 0)) return [];
  return [{ kind: 'no-change', detail: 'The node changed no file, and ran no job.' }];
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
    const written = await addedLines(workspace, work, paths);
    // Work that was moved to other files is still there.
    if (written.size > 0 && isMostlyIn(written, await addedLines(workspace, own, [...touched]))) continue;
    concerns.push({ kind: 'broken-gate', detail: `It took back all that ${earlier.id} had done.` });
  }
  return concerns;
}

async function addedLines(workspace: Workspace, { base, last }: Work, paths: string[]): Promise<Set<string>> {
  const added: string[][] = [];
  for (const path of paths) {
    const [before, after] = await Promise.all([base, last].map(({ tree }) => workspace.read(tree, path)));
    added.push([...without(linesOf(after?.toString()), linesOf(before?.toString()))]);
  }
  return new Set(added.flat());
}
