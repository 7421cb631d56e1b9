import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { ifPossible } from '../../runtime/errors.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { knownStateFolders, stateFolderKey } from '../../runtime/system/known-projects.ts';
import { findProject } from '../../runtime/system/project.ts';
import { shellWord } from '../../runtime/text.ts';
import type { ProjectName } from '../render/overview-rows.ts';
import { workStores } from './work.ts';

const FOLDERS = ['runs', 'loops', 'reviews', 'archive'];
const Begun = z.object({ root: z.string().optional(), cwd: z.string().optional() });

/** The project in hand, and every other in which this user has started work. One with no logs is left out. */
export function userProjects(current: Project): Project[] {
  const { store } = current.world;
  const seen = new Set<string | undefined>();
  const isNew = (stateDir: string): boolean => {
    const real = ifPossible(() => store.resolve(stateDir));
    return !seen.has(real) && Boolean(seen.add(real));
  };
  return [current.stateDir, ...knownStateFolders()]
    .filter((stateDir) => FOLDERS.some((name) => existsSync(join(stateDir, name))) && isNew(stateDir))
    .map((stateDir) =>
      stateDir === current.stateDir ? current : { ...current, stateDir, root: rootOf({ ...current, stateDir }) },
    );
}

export function nameOf({ root, stateDir }: Project): ProjectName {
  return { key: stateFolderKey(stateDir), name: basename(root) || root, root };
}

/** An lmas command as it must be typed in any other folder. */
export function inProject({ root, stateDir }: Project, command: string): string {
  if (!command.startsWith('lmas ')) return command;
  const setting = stateDir === join(root, '.lmas') ? '' : `LMAS_STATE_DIR=${shellWord(stateDir)} `;
  return `cd ${shellWord(root)} && ${setting}${command}`;
}

/** LMAS_STATE_DIR can put a state folder anywhere, and then only its logs say which project it serves. */
function rootOf(project: Project): string {
  if (basename(project.stateDir) === '.lmas') return dirname(project.stateDir);
  const folders: (string | undefined)[] = [];
  for (const { store } of Object.values(workStores(project))) {
    const [id] = ifPossible(() => store.world.store.list(store.dir).slice(-1)) ?? [];
    if (id === undefined) continue;
    store.open(id, {
      through: 0,
      onStep({ record }): void {
        const begun = Begun.safeParse(record).data;
        folders.push(begun?.root ?? begun?.cwd);
      },
    });
  }
  const folder = folders.findLast((each) => each !== undefined && existsSync(each));
  return folder === undefined ? dirname(project.stateDir) : findProject(folder).root;
}
