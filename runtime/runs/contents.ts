import { ADOPTION_FILE, LOG_FILE } from '../log/event-log.ts';
import { runPaths } from './paths.ts';
import type { RunLog } from './store.ts';

/** The loop or the review that started the run, if one did. */
export function partOf({ state }: RunLog): string | undefined {
  return state.created.metadata.find(
    ([key, value]) => (key === 'loop' || key === 'review') && value.startsWith(`${key}_`),
  )?.[1];
}

/** The names in a run's folder that lmas did not write. */
export function artifactsIn({ world, dir }: Pick<RunLog, 'world' | 'dir'>): string[] {
  const ours = new Set([LOG_FILE, ADOPTION_FILE, ...Object.values(runPaths('')).map((path) => path.split('/')[1])]);
  return world.store.list(dir).filter((name) => !ours.has(name));
}
