import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { gitSettings } from '../../../machines/node/concerns/changed-rules.ts';
import type { Facts, Notes } from '../../../machines/node/concerns/notes.ts';
import { sha256 } from '../../hash.ts';
import { git, isRepository, splitAtNul } from '../repository.ts';
import { filesUnder, hashOf, smallText, stamp } from './disk.ts';

/** `rules` has only hooks and settings, and `ignored` has everything. `excludeFiles` are outside the work tree. */
export type GitState = Pick<
  Notes,
  'git' | 'stashes' | 'modified' | 'indexTimes' | 'untracked' | 'staged' | 'skipped' | 'rules' | 'ignored'
> & {
  excludeFiles: string[];
};

const STATUS = `status --porcelain=v2 -z --branch --no-ahead-behind --show-stash --no-renames
  --untracked-files=all --ignored=matching --ignore-submodules=all`.split(/\s+/);

type Uncommitted = Pick<Notes, 'modified' | 'indexTimes' | 'untracked'>;
type Index = { stamp: string; skipped: string[]; submodules: string[]; times: Map<string, string> };

/** `H mode blob stage<TAB>path<NUL>`, and then indented lines that begin with the file's two times. */
const INDEX_ENTRY = /([^\t]*)\t([^\0]*)\0(.*\n.*)(?:\n .*)*\n?/g;

/** Reads the state of a repository, usually with one git process for it and one for each repository inside it. */
export class GitStateReader {
  readonly #folder: string;
  #dirs: string[] = [];
  #index: Index | undefined;
  readonly #nested = new Map<string, GitStateReader>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  async read(): Promise<GitState> {
    const [own = '', common = ''] = await this.#gitDirs();
    const [status, { skipped, submodules, times }] = await Promise.all([
      git(this.#folder, STATUS),
      this.#readIndex(own),
    ]);
    const entries = splitAtNul(status);
    const after = (prefix: string): string[] =>
      entries.filter((entry) => entry.startsWith(prefix)).map((entry) => entry.slice(prefix.length));
    const [head] = after('# branch.oid ').filter((id) => id !== '(initial)');
    const [branch] = after('# branch.head ').filter((name) => name !== '(detached)');
    const config = [join(common, 'config'), join(own, 'config.worktree')].map((file) => smallText(file) ?? '');
    const settings = gitSettings(config.join('\n'));
    const hooks = filesUnder(common, 'hooks').filter((path) => !path.endsWith('.sample'));
    const hooksPath = /= *"?(?:\.\/)?(.*?)\/?"?\s*$/.exec(settings.get('core.hookspath') ?? '')?.[1];
    const [changed, untracked] = [after('1 ').map(parseChange), after('? ')];
    const nested = await this.#readNested([...submodules, ...untracked.filter((path) => path.endsWith('/'))]);
    return {
      git: { branch, head, hooksPath },
      stashes: after('# stash ').length > 0 ? await this.#stashes() : {},
      modified: { ...Object.fromEntries(changed.map(({ path, atHead }) => [path, atHead])), ...nested.modified },
      indexTimes: {
        ...Object.fromEntries(changed.map(({ path }) => [path, times.get(path) ?? ''])),
        ...nested.indexTimes,
      },
      untracked: [...untracked, ...nested.untracked],
      staged: Object.fromEntries(
        changed.flatMap(({ path, onlyInIndex }) => (onlyInIndex ? [[path, onlyInIndex]] : [])),
      ),
      skipped,
      rules: Object.fromEntries([
        ...[...settings].map(([name, lines]) => [`.git/config (${name})`, sha256(lines)]),
        ...[...hooks, 'info/attributes'].flatMap((path) => {
          const hash = hashOf(join(common, path));
          return hash === undefined ? [] : [[`.git/${path}`, hash]];
        }),
      ]),
      ignored: after('! '),
      excludeFiles: [
        join(common, 'info/exclude'),
        join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/ignore'),
      ],
    };
  }

  async #gitDirs(): Promise<string[]> {
    if (!existsSync(this.#dirs[0] ?? '')) {
      const output = await git(this.#folder, ['rev-parse', '--git-dir', '--git-common-dir']);
      this.#dirs = output.split('\n').map((dir) => resolve(this.#folder, dir));
    }
    return this.#dirs;
  }

  async #readIndex(gitDir: string): Promise<Index> {
    const now = stamp(join(gitDir, 'index'));
    if (this.#index?.stamp !== now) {
      const listing = await git(this.#folder, ['ls-files', '-z', '-v', '--stage', '--debug']);
      const entries = [...listing.matchAll(INDEX_ENTRY)].map(([, head = '', path = '', times = '']) => ({
        head,
        path,
        times,
      }));
      const paths = (start: RegExp): string[] => entries.filter(({ head }) => start.test(head)).map(({ path }) => path);
      this.#index = {
        stamp: now,
        // A small letter marks assume-unchanged, and S skip-worktree. A sparse checkout marks all that it leaves out.
        skipped: paths(/^[a-zS]/).filter((path) => existsSync(join(this.#folder, path))),
        submodules: paths(/^. 160000/).map((path) => `${path}/`),
        times: new Map(entries.map(({ path, times }) => [path, times])),
      };
    }
    return this.#index;
  }

  /** What differs from its own HEAD in each of the `folders` that is a repository. */
  async #readNested(folders: string[]): Promise<Uncommitted> {
    const all: Uncommitted = { modified: {}, indexTimes: {}, untracked: [] };
    for (const folder of folders.filter((each) => isRepository(join(this.#folder, each)))) {
      const reader = this.#nested.get(folder) ?? new GitStateReader(join(this.#folder, folder));
      this.#nested.set(folder, reader);
      const { modified, indexTimes, untracked } = await reader.read();
      for (const [path, blob] of Object.entries(modified)) all.modified[folder + path] = blob;
      for (const [path, times] of Object.entries(indexTimes)) all.indexTimes[folder + path] = times;
      for (const path of untracked) all.untracked.push(folder + path);
    }
    return all;
  }

  async #stashes(): Promise<Facts> {
    const entries = splitAtNul(await git(this.#folder, ['stash', 'list', '-z', '--format=%H %gs']));
    return Object.fromEntries(entries.map((entry) => entry.split(/ (.*)/s, 2)));
  }
}

/** From `XY sub modeHead modeIndex modeTree blobHead blobIndex path`. A blob is empty where there is none. */
function parseChange(entry: string): { path: string; atHead: string; onlyInIndex: string } {
  const [, atHead = '', inIndex = '', path = ''] = /^(?:\S+ ){5}(?:0+|(\w+)) (?:0+|(\w+)) (.*)$/s.exec(entry) ?? [];
  return { path, atHead, onlyInIndex: entry.slice(0, 2).includes('.') ? '' : inIndex };
}
