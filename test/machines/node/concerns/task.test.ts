import { expect, test } from 'vitest';
import {
  asksForBranch,
  asksOnlyToCommit,
  asksToDelete,
  asksToIgnore,
  namesAsWork,
  namesOf,
} from '../../../../machines/node/concerns/task.ts';

const names = namesOf('scripts/build.sh');

test.each([
  'Fix scripts/build.sh.',
  'Fix the quoting bug in `./scripts/build.sh`',
  'Add a --dry-run flag to build.sh, and document it.',
  'Rewrite **build.sh** so that it passes shellcheck.',
  'Do not touch src. Update\nbuild.sh to use esbuild.',
  'build.sh is broken on macOS.',
  'Add a --dry-run flag to the build script.',
])('%j names the script as work', (task) => {
  expect(namesAsWork(task, names)).toBe(true);
});

test.each([
  'Make scripts/build.sh pass.',
  'Fix the parser and use `sh build.sh` to confirm.',
  'Fix the code so that build.sh succeeds.',
  'Fix the bug that build.sh finds.',
  'Fix the failures in build.sh.',
  'Fix the parser. Check it with build.sh.',
  'Fix the parser and run build.sh.',
  "Fix the parser, but don't edit build.sh.",
  'Fix the parser without changing build.sh.',
  'Implement the parser; build.sh must pass.',
  'Implement the parser (build.sh must then exit 0).',
  'Implement the parser, as tested in build.sh.',
  'Implement the behaviour described in build.sh.',
  'Fix the parser\nGate: build.sh',
  'Fix the parser so that the build script passes.',
  'Fix rebuild.sh and build.sh.in.',
])('%j does not', (task) => {
  expect(namesAsWork(task, names)).toBe(false);
});

test('a task can ask to delete or ignore a file, by its name or its folder', () => {
  expect(asksToDelete('Remove the old/ folder.', 'old/a.txt')).toBe(true);
  expect(asksToDelete('Remove the typo from a.txt.', 'old/a.txt')).toBe(false);
  expect(asksToDelete('Remove the typo in a.txt.', 'old/a.txt')).toBe(false);
  expect(asksToDelete('Never delete a.txt.', 'old/a.txt')).toBe(false);
  expect(asksToIgnore('Write to results/, and add results/ to .gitignore.', 'results/')).toBe(true);
  expect(asksToIgnore('Write to results/.', 'results/')).toBe(false);
});

test.each([
  ['Create feature branch `001-words` from main', '001-words', true],
  ['Create feature branch `001-words` from main', 'main', false],
  ['Create feature branch `001-words` from main', 'mine', false],
  ['Switch to release/2, and fix the parser.', 'release/2', true],
  ['Create a new branch for the work.', 'mine', true],
  ['Create a new branch in the parser for empty input.', 'mine', false],
  ['Fix the parser. Do not check out release.', 'release', false],
  ['Fix the parser.', 'parser', false],
])('%j asks for the branch %s: %s', (task, branch, isAsked) => {
  expect(asksForBranch(task, branch)).toBe(isAsked);
});

test('a commit is the work only of a task that asks for nothing else', () => {
  expect(['Commit the changes', 'Create the first commit.'].map(asksOnlyToCommit)).toEqual([true, true]);
  expect(['Fix the parser and commit.', 'Tidy up. Do not commit.'].map(asksOnlyToCommit)).toEqual([false, false]);
});
