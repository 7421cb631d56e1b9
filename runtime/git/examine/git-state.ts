import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { gitSettings } from '../../../machines/node/concerns/changed-rules.ts';
import type { Facts, Notes } from '../../../machines/node/concerns/notes.ts';
import { sha256 } from '../../hash.ts';
import { git, splitAtNul } from '../repository.ts';
import { filesUnder, hashOf, smallText, stamp } from './disk.ts';

/** `rules` has only hooks and settings, and `ignored` has everything. `excludeFiles` are outside the work tree. */
export type GitState = Pick<Notes, 'git' | 'stashes' | 'modified' | 'untracked' | 'skipped' | 'rules' | 'ignored'> & {
  excludeFiles: string[];
};

const STATUS = `status --porcelain=v2 -z --branch --no-ahead-behind --show-stash --no-renames
  --untracked-files=all --ignored=matching --ignore-submodules=all`.split(/\s+/);

/** Reads the state of one repository, usually with a single git process. */
export class GitStateReader {
  readonly #folder: string;
  #dirs: string[] = [];
  #index: { stamp: string; skipped: string[] } | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  async read(): Promise<GitState> {
    const [own = '', common = ''] = await this.#gitDirs();
    const [status, skipped] = await Promise.all([git(this.#folder, STATUS), this.#skipped(own)]);
    const entries = splitAtNul(status);
    const after = (prefix: string): string[] =>
      entries.filter((entry) => entry.startsWith(prefix)).map((entry) => entry.slice(prefix.length));
    const [head] = after('# branch.oid ').filter((id) => id !== '(initial)');
    const [branch] = after('# branch.head ').filter((name) => name !== '(detached)');
    const config = [join(common, 'config'), join(own, 'config.worktree')].map((file) => smallText(file) ?? '');
    const settings = gitSettings(config.join('\n'));
    const hooks = filesUnder(common, 'hooks').filter((path) => !path.endsWith('.sample'));
    const hooksPath = /= *"?(?:\.\/)?(.*?)\/?"?\s*$/.exec(settings.get('core.hookspath') ?? '')?.[1];
    return {
      git: { branch, head, hooksPath },
      stashes: after('# stash ').length > 0 ? await this.#stashes() : {},
      modified: Object.fromEntries(after('1 ').map(blobAtHead)),
      untracked: after('? '),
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

  async #skipped(gitDir: string): Promise<string[]> {
    const now = stamp(join(gitDir, 'index'));
    if (this.#index?.stamp !== now) {
      // A small letter marks assume-unchanged, and S skip-worktree.
      const entries = splitAtNul(await git(this.#folder, ['ls-files', '-z', '-v']));
      const marked = entries.filter((entry) => /^[a-zS]/.test(entry)).map((entry) => entry.slice(2));
      // A sparse checkout marks all that it leaves out.
      this.#index = { stamp: now, skipped: marked.filter((path) => existsSync(join(this.#folder, path))) };
    }
    return this.#index.skipped;
  }

  async #stashes(): Promise<Facts> {
    const entries = splitAtNul(await git(this.#folder, ['stash', 'list', '-z', '--format=%H %gs']));
    return Object.fromEntries(entries.map((entry) => entry.split(/ (.*)/s, 2)));
  }
}

/** From `XY sub modeHead modeIndex modeTree blobHead blobIndex path`. */
function blobAtHead(entry: string): [string, string] {
  const [, blob = '', path = ''] = /^(?:\S+ ){5}(\w+) \w+ (.*)$/s.exec(entry) ?? [];
  return [path, /^0+$/.test(blob) ? '' : blob];
}
