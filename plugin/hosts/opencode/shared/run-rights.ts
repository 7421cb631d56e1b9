import { basename, join } from 'node:path';
import { hiddenFolders, hiddenPaths } from '../../../../runtime/git/hidden.ts';
import type { TurnRequest } from '../../../../runtime/reviews/agent.ts';
import { type Rule, SECRET_PATHS } from './rights.ts';

// Tools have their names from OpenCode 1.

/** The name of the server behind the search tool. OpenCode puts it before the name of the tool. */
export const SEARCH_SERVER = 'repository';

const GIT_WRITES =
  'commit push pull fetch merge rebase reset revert cherry-pick am checkout switch restore clean stash branch tag ' +
  'worktree remote config update-ref filter-branch gc clone';
const PUBLISHERS = ['npm publish', 'pnpm publish', 'yarn publish', 'cargo publish', 'twine upload', 'docker push'];
const PROGRAMS = 'sudo doas su curl wget ssh scp sftp rsync nc gh opencode claude';

export function rulesFor(request: TurnRequest): Promise<Rule[]> | Rule[] {
  return request.rights === 'read' ? readerRules(request) : builderRules(request);
}

/** There is no shell, since even `git diff` can write a file, and the search tool stands in for `grep`. */
async function readerRules({ project, promptFiles }: TurnRequest): Promise<Rule[]> {
  // A rule sees a path from the top of the session's git tree, which is not the project's if it runs elsewhere.
  const hidden = (await hiddenPaths(project))
    .flatMap((path) => [path, `*${basename(project.root)}/${path}`])
    .flatMap((path) => [path, `${path}/*`]);
  return [
    ...denied('*', ['*']),
    allowed('read'),
    ...denied('read', [...SECRET_PATHS, ...hidden, '*/.git/*', '*/.lmas/*']),
    allowed('glob'),
    allowed(`${SEARCH_SERVER}_search`),
    ...readable(project.root),
    ...readable(promptFiles),
  ];
}

/** Only denials, because an agent's rules override the user's. They stop mistakes; a shell can get around them. */
function builderRules({ project, promptFiles }: TurnRequest): Rule[] {
  const git = GIT_WRITES.split(' ').flatMap((verb) => [`git ${verb}`, `git -* ${verb}`]);
  const commands = [...git, ...PUBLISHERS, ...PROGRAMS.split(' '), '*lmas review'];
  return [
    ...denied(
      'bash',
      commands.flatMap((command) => [command, `${command} *`]),
    ),
    ...denied(
      'edit',
      hiddenFolders(project).map((folder) => `${folder}/*`),
    ),
    ...['task', 'question', 'webfetch', 'websearch', 'lmas_*'].flatMap((tool) => denied(tool, ['*'])),
    ...readable(promptFiles),
  ];
}

function readable(folder: string | undefined): Rule[] {
  return folder ? [allowed('external_directory', join(folder, '*'))] : [];
}

function denied(tool: string, patterns: string[]): Rule[] {
  return patterns.map((pattern) => ({ tool, pattern, effect: 'deny' }));
}

function allowed(tool: string, pattern = '*'): Rule {
  return { tool, pattern, effect: 'allow' };
}
