import { join } from 'node:path';
import type { NodeState } from '../../machines/loop/state.ts';
import type { LoopContext } from './context.ts';

/** What a node has done in its worktree and has not landed, as a patch. Empty if there is nothing. */
export async function unlandedPatch({ log, workspaces }: LoopContext, { work }: NodeState): Promise<string> {
  if (!work?.worktree) return '';
  const { folder, origin } = work.worktree;
  const last = work.isBusy && log.world.store.exists(folder) ? await workspaces.at(folder).snapshot() : work.last.tree;
  return workspaces.project.patch(origin, last);
}

/** What is here outlives cleanup and `lmas prune`. */
export function savedDir({ log }: LoopContext): string {
  return join(log.dir, 'saved');
}

export function patchPath(context: LoopContext, prefix: string, { spec }: NodeState): string {
  return join(savedDir(context), `${prefix}-${spec.id.replace(/[^\w-]/g, '_').slice(0, 60)}.patch`);
}

/** Returns `path`, unless the patch is empty. */
export function savePatch(context: LoopContext, path: string, patch: string): string | undefined {
  if (patch === '') return undefined;
  const { store } = context.log.world;
  store.makeFolder(savedDir(context));
  store.write(path, patch, { durable: true });
  return path;
}
