import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { ifPresent, LmasError } from '../errors.ts';
import type { Project } from '../ports/project.ts';
import { readText } from './files.ts';
import { realWorld } from './world.ts';

/** The project that work begun in `folder` belongs to. Nothing is created. */
export function findProject(folder: string): Project {
  const start = existingFolder(folder);
  return projectAt(gitProjectAround(start) ?? start);
}

/**
 * The project to look for existing work in. Outside git that may be a folder above, which is no place to begin
 * anything: a stray `.lmas` in the home folder would make all of it one project.
 */
export function findProjectAround(folder: string): Project {
  const start = existingFolder(folder);
  return projectAt(gitProjectAround(start) ?? nearestWith('.lmas', start) ?? start);
}

export function existingFolder(path: string): string {
  if (ifPresent(() => statSync(path))?.isDirectory()) return realpathSync(path);
  throw new LmasError(`There is no folder ${resolve(path)}.`, 'Create it, or name one that exists.');
}

/** The git top level. In the worktree of a loop's node, that of the project that the loop runs in. */
function gitProjectAround(folder: string): string | undefined {
  const top = nearestWith('.git', folder);
  if (top === undefined || !statSync(join(top, '.git')).isFile()) return top;
  const gitDir = /^gitdir: (.+)/.exec(readText(join(top, '.git')) ?? '')?.[1];
  const project = gitDir && readText(resolve(top, gitDir, 'lmas-project'))?.replace(/\n$/, '');
  return project && existsSync(project) ? project : top;
}

function projectAt(root: string): Project {
  return { root, stateDir: resolve(root, process.env.LMAS_STATE_DIR || '.lmas'), world: realWorld };
}

function nearestWith(name: string, folder: string): string | undefined {
  if (existsSync(join(folder, name))) return folder;
  return dirname(folder) === folder ? undefined : nearestWith(name, dirname(folder));
}
