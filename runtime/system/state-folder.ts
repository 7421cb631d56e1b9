import { appendFileSync, existsSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { errorCode, ifPossible, LmasError } from '../errors.ts';
import { readText, writePrivate } from './files.ts';
import { gitCheckoutAround, STATE_REPOSITORY } from './git-checkout.ts';
import { noteStateFolder } from './known-projects.ts';

const IGNORE_ALL = '*\n';

/** Creates an owner-only folder that git leaves alone. One that already held files is the user's, and stays as it is. */
export function createStateFolder(dir: string): void {
  const ignoreFile = join(dir, '.gitignore');
  try {
    const isOurs = mkdirSync(dir, { recursive: true, mode: 0o700 }) || dir.endsWith('/.lmas');
    if (isOurs && !existsSync(ignoreFile)) writePrivate(ignoreFile, IGNORE_ALL);
  } catch (error) {
    const code = errorCode(error) ?? '';
    if (!['EACCES', 'EPERM', 'EROFS', 'EEXIST', 'ENOTDIR'].includes(code)) throw error;
    throw new LmasError(`Cannot make the folder ${dir} (${code}).`, 'Set LMAS_STATE_DIR to one that you can write to.');
  }
  noteStateFolder(dir);
  // A sandbox may keep .git read-only. The folder is then only ignored.
  ifPossible(() => readText(ignoreFile) === IGNORE_ALL && shieldFromGit(realpathSync(dir)));
}

/**
 * `git clean -fdx` and `git stash -a` remove ignored files, but spare a repository inside the tree, so this makes `dir`
 * an empty one. `git add -A` fails on an empty repository unless it is excluded. Its git folder and the exclusion are
 * therefore both kept in the project's git folder, and go together if that is deleted.
 */
function shieldFromGit(dir: string): void {
  const checkout = gitCheckoutAround(dirname(dir));
  const path = checkout && relative(checkout.top, dir);
  if (!checkout || !path || path.includes('\n')) return;
  const common = resolve(checkout.gitDir, readText(join(checkout.gitDir, 'commondir'))?.trim() ?? '');
  if (!existsSync(join(common, 'HEAD'))) return;
  exclude(join(common, 'info/exclude'), `/${path.replace(/[\\*?[ ]/g, '\\$&')}/`);

  const repository = join(common, STATE_REPOSITORY);
  if (!existsSync(join(repository, 'HEAD'))) {
    for (const name of ['objects', 'refs']) mkdirSync(join(repository, name), { recursive: true });
    writeFileSync(join(repository, 'HEAD'), 'ref: refs/heads/main\n');
  }
  const [gitFile, pointer] = [join(dir, '.git'), `gitdir: ${relative(dir, repository)}\n`];
  const current = readText(gitFile);
  if (current === pointer || current?.includes(STATE_REPOSITORY) === false) return;
  writePrivate(gitFile, pointer);
}

function exclude(file: string, pattern: string): void {
  const text = readText(file) ?? '';
  if (text.split(/\r?\n/).includes(pattern)) return;
  mkdirSync(dirname(file), { recursive: true });
  appendFileSync(file, `${text === '' || text.endsWith('\n') ? '' : '\n'}${pattern}\n`);
}
