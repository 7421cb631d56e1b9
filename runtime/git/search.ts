import type { Project } from '../ports/project.ts';
import { SECRET_FILES } from '../secrets.ts';
import { clip } from '../text.ts';
import { hiddenFolders } from './hidden.ts';
import { isRepository, runGit } from './repository.ts';

const MOST_LINES = 200;
const LONGEST_LINE = 300;

/** The lines that match `pattern`, in the files that git does not ignore and a reviewer may read. */
export async function searchProject(
  project: Project,
  pattern: string,
  path = '.',
  mayRead: (path: string) => boolean = () => true,
): Promise<string> {
  const excluded = [
    ...SECRET_FILES.map((name) => `:(exclude,glob,icase)**/${name}`),
    ...hiddenFolders(project).map((folder) => `:(exclude,literal)${folder}`),
  ];
  // With --untracked, git passes over a tracked file that is also ignored.
  const scopes = isRepository(project.root) ? [[], ['--untracked']] : [['--no-index', '--exclude-standard']];
  const query = ['-e', pattern, '--', path || '.', ...excluded];
  const results = await Promise.all(scopes.map((scope) => grep(project.root, [...scope, ...query])));
  const failure = results.find(({ exitCode }) => exitCode !== 0 && exitCode !== 1)?.failure;
  if (failure) return `The search failed: ${clip(failure, LONGEST_LINE)}`;
  const matches = results.flatMap(({ stdout }) => [...`${stdout}\n`.matchAll(/([^\0]+)\0(\d+)\0([^\n]*)\n/gy)]);
  const readable = new Set([...new Set(matches.map(([, file = '']) => file))].filter((file) => mayRead(file)));
  const lines = [
    ...new Set(matches.flatMap(([, file = '', ...rest]) => (readable.has(file) ? [file, ...rest].join(':') : []))),
  ];
  if (lines.length === 0) return 'No line matches.';
  const rest = lines.length > MOST_LINES ? [`${lines.length - MOST_LINES} more lines match. Narrow the search.`] : [];
  return [...lines.slice(0, MOST_LINES).map((line) => clip(line, LONGEST_LINE)), ...rest].join('\n');
}

/** Models write `\b` and `\d`, which extended expressions lack on macOS. So Perl's are used if git has them. */
async function grep(root: string, args: string[]): ReturnType<typeof runGit> {
  const result = await runGit(root, ['grep', '--no-color', '--no-column', '-znIP', ...args]);
  return result.failure?.includes('USE_LIBPCRE')
    ? runGit(root, ['grep', '--no-color', '--no-column', '-znIE', ...args])
    : result;
}
