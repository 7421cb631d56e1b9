import { basename, dirname } from 'node:path';
import type { World } from '../ports/world.ts';

/** In a log's first record and its handoff, these keys hold the folders that move with the project. */
const FOLDER_KEYS = ['root', 'cwd', 'directory'];

/** From a log's folder up to its project: `.lmas/runs/ID`. */
const LOG_DEPTH = 3;

type Fields = Record<string, unknown>;

export type Relocate = (path: string) => string;

/** Maps a path in the project where the log in `dir` began, at `origin`, to the same path in the project it is in now. */
export function relocation({ store }: World, origin: string, dir: string): Relocate {
  let [from, to] = [origin, dir];
  for (let depth = 0; depth < LOG_DEPTH && basename(from) === basename(to); depth += 1) {
    [from, to] = [dirname(from), dirname(to)];
  }
  return (path) => {
    const moved = to + path.slice(from.length);
    return `${path}/`.startsWith(`${from}/`) && store.exists(moved) ? moved : path;
  };
}

export function foldersIn(record: Fields): string[] {
  return FOLDER_KEYS.map((key) => record[key]).filter((folder) => typeof folder === 'string');
}

export function withFoldersMoved(record: Fields, relocate: Relocate): Fields {
  const moved = { ...record };
  for (const key of FOLDER_KEYS) if (typeof record[key] === 'string') moved[key] = relocate(record[key]);
  if (record.handoff instanceof Object) moved.handoff = withFoldersMoved(record.handoff as Fields, relocate);
  return moved;
}
