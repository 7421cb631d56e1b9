import { lstatSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { ifPresent } from '../errors.ts';
import type { Project } from '../ports/project.ts';
import { isSecretFile } from '../secrets.ts';
import { listFiles } from './listing.ts';
import { excluder } from './snapshot.ts';

/** The folders inside the project that a reviewer must not read, relative to its root. */
export function hiddenFolders({ root, stateDir }: Project): string[] {
  const state = relative(root, ifPresent(() => realpathSync(stateDir)) ?? stateDir);
  return [...new Set(['.git', '.lmas', state])].filter((path) => path !== '' && !path.startsWith('../'));
}

/** Those folders, and the links that lead to them, to a secret or out of the project: hosts judge a link by its name. */
export async function hiddenPaths(project: Project): Promise<string[]> {
  const { root } = project;
  const folders = hiddenFolders(project);
  const isOffLimits = excluder(root, [...folders, '..']);
  const links = [...(await listFiles(root)).keys()].filter((path) => {
    if (!ifPresent(() => lstatSync(join(root, path)))?.isSymbolicLink()) return false;
    const target = resolveLink(join(root, path));
    // A link to a folder above a hidden one would give that a second name.
    return target === undefined || target === root || isSecretFile(target) || isOffLimits(relative(root, target));
  });
  return [...folders, ...links];
}

function resolveLink(path: string): string | undefined {
  try {
    return realpathSync(path);
  } catch {
    return undefined;
  }
}
