import { createHash } from 'node:crypto';
import { relative } from 'node:path';
import type { LoopStarted } from '../../machines/loop/events.ts';
import { LmasError } from '../errors.ts';
import { currentBranch } from '../git/repository.ts';
import { loadGraph } from '../graphs/read.ts';
import { followUntil } from '../log/follow.ts';
import { newLogId } from '../log/ids.ts';
import type { Project } from '../log/project.ts';
import { type LoopLog, loopShelf, openLoops } from './shelf.ts';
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
    file: { path: relative(root, path), sha256: createHash('sha256').update(text).digest('hex') },
    graph,
    templates: readTemplates(root),
    guidance: readGuidance(root),
    warnings,
  };
}

/** Returns once a driver has taken the loop and found every model. Otherwise it throws, and leaves nothing behind. */
export async function startLoop(
  project: Project,
  inputs: Inputs,
  origin: Origin,
  { id = newLogId('loop'), onCreated }: { id?: string; onCreated?: (log: LoopLog) => void } = {},
): Promise<LoopLog> {
  const { root } = project;
  const branch = await currentBranch(root);
  refuseSecond(project, id);
  const shelf = loopShelf(project);
  const log = shelf.create(id, () => ({ type: 'loop.started', ...inputs, ...origin, root, branch }));
  try {
    // Of two that start at once, at least one sees the other now.
    refuseSecond(project, id);
    onCreated?.(log);
    await awaitDriver(log);
    return log;
  } catch (error) {
    shelf.remove(id);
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

async function awaitDriver(log: LoopLog): Promise<void> {
  await followUntil([log.file], () => {
    const { loop, opening } = log.refresh().state;
    if (loop.context.cast) return true;
    if (loop.value === 'cancelled') throw new LmasError('The loop did not start.', loop.context.reason ?? '');
    if (Date.now() - opening.at < CLAIM_MS) return undefined;
    throw new LmasError('The host did not take the loop.', 'Check the plugin with `lmas doctor`.');
  });
}
