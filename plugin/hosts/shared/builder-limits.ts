const GIT_WRITES =
  'commit push pull fetch merge rebase reset revert cherry-pick am checkout switch restore clean stash branch tag ' +
  'worktree remote config update-ref filter-branch gc clone';
const PUBLISHERS = ['npm publish', 'pnpm publish', 'yarn publish', 'cargo publish', 'twine upload', 'docker push'];
const PROGRAMS = 'sudo doas su curl wget ssh scp sftp rsync nc gh opencode claude codex';

/** The commands that a review's builder may not run, with any arguments. They stop mistakes, not a determined shell. */
export const BUILDER_REFUSES: string[] = [
  ...GIT_WRITES.split(' ').flatMap((verb) => [`git ${verb}`, `git -* ${verb}`]),
  ...PUBLISHERS,
  ...PROGRAMS.split(' '),
  '*lmas review',
];
