import { git, isRepository, runGit, setting } from '../repository.ts';
import { type Tree, takeSnapshot } from '../snapshots/take.ts';
import { differences } from '../snapshots/trees.ts';

/** The first with `config --type=bool-or-str` and `apply --cached --3way`. */
const OLDEST_GIT = '2.32';

export async function whyNotIsolated(project: Tree): Promise<string | undefined> {
  const { folder, store } = project;
  if (!isRepository(folder)) return 'the project is not a git repository';
  const version = /\d+\.\d+(\.\d+)?/.exec((await runGit(folder, ['version'])).stdout)?.[0];
  if (!version) return 'git is not installed';
  if (version.localeCompare(OLDEST_GIT, 'en', { numeric: true }) < 0)
    return `git ${version} is older than ${OLDEST_GIT}`;
  if ((await setting(folder, 'core.sparseCheckout')) === 'true') return 'the project is a sparse checkout';
  if (await setting(folder, 'filter.git-crypt.clean')) return "git-crypt's key is only in the project's git folder";
  if (/(^|\0)160000 /.test(await git(folder, ['ls-files', '-z', '--stage']))) return 'the project has submodules';
  const files = await differences(store, undefined, await takeSnapshot(project));
  const unreadable = files.find(({ after }) => after?.withheld === 'unreadable');
  return unreadable && `${unreadable.path} cannot be read`;
}
