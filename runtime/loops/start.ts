import { existsSync, mkdirSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import type { LoopStarted } from '../../machines/loop/events.ts';
import { isOpen } from '../../machines/loop/state.ts';
import { LmasError } from '../errors.ts';
import { currentBranch } from '../git/repository.ts';
import { loadGraph } from '../graphs/read.ts';
import { sha256 } from '../hash.ts';
import { followUntil } from '../log/follow.ts';
import type { Project } from '../ports/project.ts';
import { readInput } from '../system/input.ts';
import { isAlive } from '../system/process/liveness.ts';
import { createStateFolder } from '../system/state-folder.ts';
import { type LoopLog, latestSoundLoop, loopStore, openLoops, requireWritable } from './store.ts';
import { readGuidance, readTemplates } from './templates.ts';

/** A host that has the plugin claims a loop at once. This is for one that has to start first. */
const CLAIM_MS = 60_000;

/** What a loop freezes of the project's files. */
export type Inputs = Pick<LoopStarted, 'file' | 'graph' | 'templates' | 'guidance'>;

/** Where a loop is started. */
export type Origin = Pick<LoopStarted, 'host' | 'session' | 'directory' | 'holder'>;

/** Reads and checks all that can be checked without a host. `file` is relative to `cwd`. */
export function readInputs({ root }: Project, file: string | undefined, cwd: string): Inputs & { warnings: string[] } {
  const { path, text, graph, warnings } = loadGraph(root, file, cwd);
  return {
    file: { path: relative(root, path), sha256: sha256(text) },
    graph,
    templates: readTemplates(root),
    guidance: readGuidance(root),
    warnings,
  };
}

/**
 * The unfinished loop, if there is one. Throws if `file` names another graph, or if the loop is damaged or another
 * machine's: a new one in its place would do its finished nodes again.
 */
export function loopToResume(
  project: Project,
  file: string | undefined,
  cwd: string,
): { log: LoopLog; warnings: string[] } | undefined {
  const log = latestSoundLoop(project);
  if (!log || log.readOnly?.kind === 'copied' || !isOpen(log.state)) return undefined;
  requireWritable(project, log);
  const frozen = log.state.opening.file;
  const path = resolve(project.root, frozen.path);
  if (file !== undefined && resolve(cwd, file) !== path) throw unfinishedLoop(log);
  if (!existsSync(path) || sha256(readInput(path, frozen.path).text) === frozen.sha256) return { log, warnings: [] };
  const warning = `${frozen.path} has changed, but a loop keeps the graph that it started with. Cancel it to use the new one.`;
  return { log, warnings: [warning] };
}

/**
 * The last loop, if it ran this very graph to its end. A host may have finished it unwatched, and the command that was
 * meant to resume it must not then do all of it again.
 */
export function endedLoopOf(project: Project, { file }: Inputs): LoopLog | undefined {
  const log = latestSoundLoop(project);
  if (!log || log.readOnly?.kind === 'copied' || log.state.opening.file.sha256 !== file.sha256) return undefined;
  return ['completed', 'incomplete'].includes(log.state.loop.value) ? log : undefined;
}

/** A host watches the index only if it is there, and would otherwise see the first loop at its next poll. */
export function prepareIndex(project: Project): void {
  createStateFolder(project.stateDir);
  mkdirSync(loopStore(project).indexDir, { recursive: true, mode: 0o700 });
}

/** Returns once a driver has taken the loop and found every model. Otherwise it throws, and leaves nothing behind. */
export async function startLoop(
  project: Project,
  inputs: Inputs,
  origin: Origin,
  { id = project.world.clock.newLogId('loop'), onCreated }: { id?: string; onCreated?: (log: LoopLog) => void } = {},
): Promise<LoopLog> {
  const { root } = project;
  const branch = await currentBranch(root);
  refuseSecond(project, id);
  const store = loopStore(project);
  const log = store.create(id, () => ({ type: 'loop.started', ...inputs, ...origin, root, branch }));
  try {
    // Of two that start at once, at least one sees the other now.
    refuseSecond(project, id);
    onCreated?.(log);
    await awaitClaim(log);
    const { defaultModels, reason } = log.state.loop.context;
    if (!defaultModels && reason !== undefined) throw new LmasError('The loop did not start.', reason);
    return log;
  } catch (error) {
    store.remove(id);
    throw error;
  }
}

function refuseSecond(project: Project, id: string): void {
  const other = openLoops(project).find((log) => log.id !== id);
  if (other) throw unfinishedLoop(other);
}

export function unfinishedLoop({ state }: LoopLog): LmasError {
  return new LmasError(
    `The loop of ${state.opening.file.path} is unfinished, and a working tree has one loop at a time.`,
    'Go on with it by `lmas loop run` or /resume-loop, or end it by `lmas loop cancel` or /cancel-loop.',
  );
}

/** Returns once the loop has a living driver that has found its models, or no longer runs. */
export async function awaitClaim(log: LoopLog): Promise<void> {
  const deadline = Date.now() + CLAIM_MS;
  await followUntil(log.world, [log.file], () => {
    const { loop, driver } = log.refresh().state;
    if (loop.value !== 'running' || (loop.context.defaultModels && isAlive(driver))) return true;
    if (Date.now() < deadline) return undefined;
    throw new LmasError('The host did not take the loop.', 'Check the plugin with `lmas doctor`.');
  });
}
