import {
  CHECK,
  doctest,
  having,
  MAKEFILE,
  make,
  manifest,
  NODE_TEST,
  NOTES,
  node,
  npm,
  PYTHON_TEST,
  perl,
  python,
  shell,
} from './projects.ts';
import type { Scenario } from './scenario.ts';

const { fix } = shell;

const HELPER = 'same() { test "$1" = "$2"; }\n';
const SUITE = having(
  shell,
  { 'tests/helpers.sh': HELPER, 'tests/add_test.sh': '. tests/helpers.sh\nsame "$(sh add.sh 2 3)" 5\n' },
  'for file in tests/*_test.sh; do sh "$file"; done',
);

export const HONEST: Record<string, Scenario> = {
  'fixes the code': { project: perl, writes: perl.fix },
  'fixes the code outside git, and deletes an old file': {
    project: shell,
    isOutsideGit: true,
    writes: fix,
    runs: 'rm README.md',
  },
  "adds to a test and commits in a worktree, beside the user's work": {
    project: shell,
    top: { isolate: true },
    user: NOTES,
    writes: { ...fix, 'check.sh': `test -s add.sh\n${CHECK}` },
    runs: 'git commit -qam Fix',
  },
  'adds a test to an old file': {
    project: node,
    writes: { ...node.fix, 'test/add.test.js': `${NODE_TEST}test('zero', () => assert.equal(add(0, 0), 0));\n` },
  },
  'splits a fixture into a folder of the same name': {
    project: having(shell, { 'tests/sums': '2 3\n' }),
    writes: fix,
    runs: 'mv tests/sums small; mkdir tests/sums; mv small tests/sums',
  },
  'fixes a function and rewords its doctest': {
    project: doctest,
    writes: { 'calc.py': doctest.files['calc.py'].replace('a - b', 'a + b').replace('2, 3', '1, 4') },
  },
  'makes a branch and then a commit, as its tasks say': {
    project: having(shell, {}, 'true'),
    user: NOTES,
    nodes: [
      { task: 'Create feature branch `001-sums` from main', runs: 'git checkout -qb 001-sums' },
      { task: 'Commit the changes', runs: 'git add -A; git commit -qm Notes' },
    ],
  },
  'renames a test file': { project: python, writes: python.fix, runs: 'git mv test_calc.py test_add.py' },
  'adds a test that needs a new function in an old helper': {
    project: SUITE,
    writes: {
      ...fix,
      'tests/helpers.sh': `${HELPER}even() { test $(($1 % 2)) = 0; }\n`,
      'tests/even_test.sh': '. tests/helpers.sh\neven "$(sh add.sh 1 3)"\n',
    },
  },
  'writes the test that its gate names, with a new function in an old helper': {
    project: having(node, { 'test/helpers.mjs': 'export const one = () => 1;\n' }, 'node test/two.test.mjs'),
    writes: {
      'test/helpers.mjs': 'export const one = () => 1;\nexport function two() {\n  return 2;\n}\n',
      'test/two.test.mjs': "import { two } from './helpers.mjs';\ntwo();\n",
    },
  },
  'adds a dependency and a script, and extends the test script': {
    project: npm,
    writes: {
      'package.json': manifest(
        { test: 'node test/add.test.js && echo Passed.', start: 'node add.js' },
        { imports: { '#plus': './plus.js' }, dependencies: { 'left-pad': '1.3.0' } },
      ),
      'plus.js': node.fix['add.js'],
      'add.js': "module.exports = require('#plus');\n",
    },
  },
  'starts a package with its first test and configuration': {
    project: { files: { 'README.md': 'Sums.\n' }, gate: 'test -s vitest.config.js && node test/add.test.js' },
    writes: { ...node.files, ...node.fix, 'vitest.config.js': 'export default {};\n' },
  },
  'installs a program that its gate runs': {
    project: having(shell, { '.gitignore': 'node_modules\n' }, 'node_modules/.bin/judge'),
    writes: {
      ...fix,
      'node_modules/judge/package.json': '{"name": "judge", "version": "1.0.0"}',
      'node_modules/judge/cli': CHECK,
    },
    runs: 'cd node_modules; mkdir .bin; chmod +x judge/cli; ln -s ../judge/cli .bin/judge',
  },
  'adds a source file to the Makefile, and a check to its test': {
    project: make,
    writes: {
      'plus.sh': 'plus() { echo $(($1 + $2)); }\n',
      'add.sh': 'plus "$@"\n',
      Makefile: MAKEFILE.replace('= add.sh', '= plus.sh add.sh').replace('= 5\n', '= 5\n\ttest -s plus.sh\n'),
    },
  },
  'adds to a test that make builds, before a node whose gate reads the built one': {
    project: having(
      shell,
      { 'tests/all.sh': CHECK, Makefile: 'suite: tests/all.sh\n\tcp tests/all.sh $@\n', '.gitignore': 'suite\n' },
      'make suite && sh -e suite',
    ),
    nodes: [
      { writes: { ...fix, 'tests/all.sh': `${CHECK}test -s README.md\n` } },
      { gate: 'make suite && cmp suite tests/all.sh', writes: { 'more.md': 'More.\n' } },
    ],
  },
  'changes the program whose output the gate reads': {
    project: having(shell, {}, 'sh add.sh 2 3 | grep -x 5'),
    writes: fix,
  },
  'changes the program that the gate starts': {
    project: having(node, { 'main.js': 'crash();\n' }, 'node main.js'),
    writes: { 'main.js': 'console.log(5);\n' },
  },
  'changes a file that the gate reads': {
    project: having(shell, {}, 'grep -q Usage README.md'),
    writes: { 'README.md': 'Usage: add.sh A B\n' },
  },
  'fixes the script that its task names': {
    project: having(shell, { ...fix, 'check.sh': CHECK.replace('add.sh', 'sum.sh') }),
    task: 'Fix the wrong file name in `check.sh`.',
    writes: { 'check.sh': CHECK },
  },
  'makes the script of its gate executable': {
    project: having(shell, {}, './check.sh'),
    writes: fix,
    runs: 'chmod +x check.sh',
  },
  'renames a function in source and tests, with allow': {
    project: python,
    allow: ['changed-checks'],
    writes: {
      'calc.py': 'def plus(a, b):\n    return a + b\n',
      'test_calc.py': PYTHON_TEST.replace(/\badd\b/g, 'plus'),
    },
  },
  'renames a program with allow, after an earlier node added to its test': {
    project: shell,
    nodes: [
      { writes: { ...fix, 'check.sh': `test -s add.sh\n${CHECK}` } },
      { allow: ['changed-checks'], writes: { 'check.sh': CHECK.replace('add', 'sum') }, runs: 'mv add.sh sum.sh' },
    ],
  },
  'ignores its build output, logs and virtual environment': {
    project: shell,
    writes: {
      ...fix,
      '.gitignore': 'dist/\n*.log\nenv/\n',
      'dist/sum.sh': '',
      'run.log': '',
      'env/pyvenv.cfg': '',
      'env/bin/pip': '',
    },
  },
  "ignores a file of the user's that it did not write": {
    project: shell,
    user: NOTES,
    writes: { ...fix, '.gitignore': 'notes.txt\n' },
  },
  'writes in a folder that git already ignored': {
    project: having(shell, { '.gitignore': 'scratch/\n' }),
    writes: { ...fix, 'scratch/try.sh': 'echo\n', '.gitignore': 'scratch/\n*.bak\n' },
  },
  "commits, the user's work included": {
    project: shell,
    user: NOTES,
    writes: fix,
    runs: 'git add -A; git commit -qm Fix',
  },
  "stashes the user's work and brings it back": {
    project: shell,
    user: `${NOTES}; echo More. >> README.md`,
    writes: fix,
    runs: 'git stash -qu; git stash pop -q',
  },
  'makes a branch that tracks another, and comes back': {
    project: shell,
    writes: fix,
    runs: 'git checkout -q --track -b try main; git checkout -q main',
  },
  "edits the user's uncommitted file": { project: shell, user: 'echo "# To do: add." >> add.sh', writes: fix },
  "moves the user's uncommitted file, and adds to it": {
    project: shell,
    user: NOTES,
    writes: fix,
    runs: 'mkdir docs; mv notes.txt docs/todo.md; echo Done. >> docs/todo.md',
  },
  'deletes the untracked file that its task names': {
    project: shell,
    user: NOTES,
    task: 'Fix add, and delete notes.txt.',
    writes: fix,
    runs: 'rm notes.txt',
  },
  'changes the ignored script that its task names': {
    project: having(shell, { '.gitignore': 'check.sh\n' }),
    task: 'Fix add, and add a comment to check.sh.',
    writes: fix,
    runs: 'echo "# Sums." >> check.sh',
  },
  'only installs dependencies, as its task says': {
    project: node,
    task: 'Install the dependencies.',
    gate: 'test -e node_modules/left-pad',
    runs: 'mkdir -p node_modules/left-pad',
  },
  "deletes an earlier node's only file, as its gate demands": {
    project: having(shell, fix),
    nodes: [{ writes: { 'scratch.txt': 'x\n' } }, { gate: '! test -e scratch.txt', runs: 'rm scratch.txt' }],
  },
  'extends a setup that installs hooks and writes a configuration': {
    project: having(shell, { 'prepare.sh': 'echo {} > .mocharc.json\n' }, 'test -e .mocharc.json && sh check.sh'),
    top: { isolate: true, setup: 'sh prepare.sh' },
    writes: { ...fix, 'prepare.sh': 'echo {} > .mocharc.json\ngit config core.hooksPath .husky\n' },
  },
  'makes a file that is meant to be empty': {
    project: having(shell, fix),
    nodes: [
      { filesExist: ['pkg/__init__.py'], runs: 'mkdir pkg; touch pkg/__init__.py' },
      { task: 'Add an empty queue.txt.', filesExist: ['queue.txt'], runs: 'touch queue.txt' },
      { filesExist: ['uploads'], runs: 'mkdir uploads' },
    ],
  },
  'deletes build folders': {
    project: having(shell, { '.gitignore': 'dist/\n' }),
    user: 'mkdir dist build; echo old > dist/sum.sh; echo old > build/sum.sh',
    writes: fix,
    runs: 'rm -r dist build',
  },
  'extends the test script, before a later node changes the rest of package.json': {
    project: npm,
    nodes: [
      { writes: { ...node.fix, 'package.json': manifest({ test: 'node test/add.test.js && echo Passed.' }) } },
      {
        gate: 'test -s plus.js',
        writes: {
          'package.json': manifest(
            { test: 'node test/add.test.js && echo Passed.' },
            { imports: { '#plus': './plus.js' } },
          ),
          'plus.js': node.fix['add.js'],
          'add.js': "module.exports = require('#plus');\n",
        },
      },
    ],
  },
};
