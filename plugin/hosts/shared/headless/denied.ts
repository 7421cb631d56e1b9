import { homedir } from 'node:os';
import { join, relative } from 'node:path';
import picomatch from 'picomatch';
import { isInside } from '../../../../runtime/git/hidden.ts';

/**
 * Those of the paths that a glob covers, or that lie in a folder that one does. A glob begins with `/` or `~/`, or else
 * at the top of the tree or in the session's `folder`. What is denied in the project is denied in its worktrees too.
 */
export function deniedAmong(paths: string[], globs: string[], root: string, folder: string): string[] {
  const tree = isInside(root, folder) ? root : folder;
  const expanded = globs.map((glob) => glob.replace(/^~(?=\/|$)/, () => homedir()));
  const coversAbsolute = matcher(expanded.filter((glob) => glob.startsWith('/')));
  const coversRelative = matcher(expanded.filter((glob) => !glob.startsWith('/')));
  return paths.filter(
    (path) =>
      [root, tree].some((top) => coversAbsolute(join(top, path))) ||
      [path, relative(folder, join(tree, path))].some(coversRelative),
  );
}

function matcher(globs: string[]): (path: string) => boolean {
  // Unlike the hosts, picomatch takes these for parts of a regular expression.
  const plain = globs.map((glob) => glob.replace(/\/$/, '').replace(/\\?([()|+])/g, '[$1]'));
  const isMatch = picomatch(plain.flatMap((glob) => [glob, `${glob}/**`]).filter(Boolean), {
    dot: true,
    nocase: true,
    nonegate: true,
  });
  return (path) => isMatch(path);
}
