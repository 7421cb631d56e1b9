import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join, normalize, relative } from 'node:path';
import { gitCheckoutAround } from '../../system/git-checkout.ts';
import { isInside, realPath } from '../hidden.ts';
import { foldersAbove } from '../paths.ts';

/** The variables by which programs find code. */
const SEARCH_PATHS = `PATH PYTHONPATH MYPYPATH VIRTUAL_ENV UV_PROJECT_ENVIRONMENT CONDA_PREFIX NODE_PATH CLASSPATH
  PERL5LIB RUBYLIB BUNDLE_GEMFILE LD_LIBRARY_PATH`.split(/\s+/);

/**
 * `env` for a process in `folder`. In a worktree it has the worktree's number, and search paths that lead into the
 * project at `root` lead into the worktree, or the user's code would run in place of the node's.
 */
export function environmentIn(root: string, folder: string, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const checkout = gitCheckoutAround(folder);
  if (!checkout || !existsSync(join(checkout.gitDir, 'lmas-project'))) return env;
  const mapped: NodeJS.ProcessEnv = { ...env, LMAS_WORKTREE: /\d*$/.exec(checkout.top)?.[0] };
  for (const name of SEARCH_PATHS) {
    mapped[name] &&= mapped[name]
      .split(delimiter)
      .map((path) => inWorktree(root, checkout.top, path))
      .join(delimiter);
  }
  return mapped;
}

/** Links are followed only as far as the project, since its `.venv` may be a link that leads out again. */
function inWorktree(root: string, worktree: string, entry: string): string {
  if (!isAbsolute(entry) || isInside(worktree, entry)) return entry;
  const path = normalize(entry);
  for (const above of [...foldersAbove(path).slice(1), path]) {
    const real = realPath(above);
    if (real && isInside(root, real)) return join(worktree, relative(root, real), relative(above, path));
  }
  return entry;
}
