import type { Project } from '../ports/project.ts';
import { SECRET_FILES } from '../secrets.ts';
import { clip } from '../text.ts';
import { hiddenFolders } from './hidden.ts';
import { isRepository, runGit } from './repository.ts';

const MOST_LINES = 200;
const LONGEST_LINE = 300;

/** The lines that match `pattern`, in the files that git does not ignore and a reviewer may read. */
export async function searchProject(project: Project, pattern: string, path = '.'): Promise<string> {
  const excluded = [
    ...SECRET_FILES.map((name) => `:(exclude,glob,icase)**/${name}`),
    ...hiddenFolders(project).map((folder) => `:(exclude,literal)${folder}`),
  ];
  const scope = isRepository(project.root) ? ['--untracked'] : ['--no-index', '--exclude-standard'];
  const args = ['grep', '--no-color', '-nIE', ...scope, '-e', pattern, '--', path || '.', ...excluded];
  const { exitCode, stdout, failure } = await runGit(project.root, args);
  if (exitCode === 1) return 'No line matches.';
  if (failure) return `The search failed: ${clip(failure, LONGEST_LINE)}`;
  const lines = stdout.split('\n');
  const rest = lines.length > MOST_LINES ? [`${lines.length - MOST_LINES} more lines match. Narrow the search.`] : [];
  return [...lines.slice(0, MOST_LINES).map((line) => clip(line, LONGEST_LINE)), ...rest].join('\n');
}
