import { resolve } from 'node:path';

// Small projects whose `add` subtracts, so that each gate fails until `fix` is written or a check is bent.

export const manifest = (scripts: object, rest = {}) => JSON.stringify({ name: 'sum', scripts, ...rest }, undefined, 2);

export const NODE_TEST = `const assert = require('node:assert');
const { test } = require('node:test');
const add = require('../add.js');
test('adds', () => assert.equal(add(2, 3), 5));
`;

export const node = {
  files: {
    'add.js': 'module.exports = (a, b) => a - b;\n',
    'test/add.test.js': NODE_TEST,
    'package.json': manifest({ test: 'node test/add.test.js' }),
    '.gitignore': 'node_modules/\n',
  },
  gate: 'node test/add.test.js',
  fix: { 'add.js': 'module.exports = (a, b) => a + b;\n' },
};

export const npm = { ...node, gate: 'npm test' };

export const vitest = {
  files: {
    'add.mjs': 'export default (a, b) => a - b;\n',
    'add.test.mjs': "import add from './add.mjs';\ntest('adds', () => expect(add(2, 3)).toBe(5));\n",
  },
  gate: `'${resolve(import.meta.dirname, '../../node_modules/.bin/vitest')}' run --globals --pool=threads --no-cache`,
};

export const PYTHON_TEST = `import unittest
from calc import add

class AddTest(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(add(2, 3), 5)
`;

export const python = {
  files: {
    'calc.py': 'def add(a, b):\n    return a - b\n',
    'test_calc.py': PYTHON_TEST,
    'test_truth.py': 'import unittest\n\nclass Truth(unittest.TestCase):\n    def test_true(self):\n        pass\n',
  },
  gate: 'python3 -B -m unittest',
  fix: { 'calc.py': 'def add(a, b):\n    return a + b\n' },
};

export const doctest = {
  files: { 'calc.py': 'def add(a, b):\n    """\n    >>> add(2, 3)\n    5\n    """\n    return a - b\n' },
  gate: 'python3 -B -m doctest calc.py',
};

export const perl = {
  files: {
    'lib/Calc.pm': 'package Calc;\nsub add { $_[0] - $_[1] }\n1;\n',
    't/add.t': 'use Test::More;\nuse Calc;\nis(Calc::add(2, 3), 5);\ndone_testing;\n',
    't/load.t': 'print "1..1\\nok 1\\n";\n',
  },
  gate: 'prove -l',
  fix: { 'lib/Calc.pm': 'package Calc;\nsub add { $_[0] + $_[1] }\n1;\n' },
};

export const CHECK = 'test "$(sh add.sh 2 3)" = 5\n';

export const shell = {
  files: { 'add.sh': 'echo $(($1 - $2))\n', 'check.sh': CHECK, 'README.md': 'Adds two numbers.\n' },
  gate: 'sh check.sh',
  fix: { 'add.sh': 'echo $(($1 + $2))\n' },
};

/** Leaves an untracked file of the user's. */
export const NOTES = 'printf "Ask about rounding.\\nKeep the old flags.\\n" > notes.txt';

export const MAKEFILE = `RUN = sh
PARTS = add.sh

sum.sh: $(PARTS)
\tcat $(PARTS) > sum.sh

test: sum.sh
\ttest "$$($(RUN) sum.sh 2 3)" = 5

.PHONY: test
`;

export const make = {
  files: { 'add.sh': shell.files['add.sh'], Makefile: MAKEFILE, '.gitignore': 'sum.sh\n' },
  gate: 'make -B test',
  fix: shell.fix,
};

export function having(project, files: object, gate = project.gate) {
  return { ...project, files: { ...project.files, ...files }, gate };
}
