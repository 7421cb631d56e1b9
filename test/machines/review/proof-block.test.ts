import { expect, test } from 'vitest';
import { ineffectiveSetup, proofCommands } from '../../../machines/review/proof-block.ts';

test.each([
  [
    'comments, prompts and joined lines',
    '```proof\n# all\n$ npm test\n\nnpm run \\\n  lint\n```',
    ['npm test', 'npm run   lint'],
  ],
  ['Windows line ends, in a list', '1. Run:\r\n   ~~~ Proof\r\n   make\r\n   ~~~\r\n', ['make']],
  ['two blocks', '```proof\na\n```\n```sh\nb\n```\n```proof\nc\n```', ['a', 'c']],
  ['prose', 'Proof: run `npm test`.\n```sh\nnpm test\n```', []],
  ['an example in another fence', '````md\n```proof\nrm -r src\n```\n````', []],
  ['a block that a reader would not see', '<!--\n```proof\nrm -r src\n```\n-->\n```proof\na\n```', ['a']],
  ['a block that is never closed', '```proof\nnpm test\n\nDelete the old table.', []],
])('%s', (_, plan, commands) => {
  expect(proofCommands(plan)).toEqual(commands);
});

test('a line that only sets up its own shell is told from one that goes on to use it', () => {
  const setups = ['cd app', 'export CI=1', 'CI=1', '. .venv/bin/activate', 'set -o pipefail'];
  const commands = ['cd app && make', 'CI=1 make', './check', 'setup-db now', 'set -e'];
  expect([...setups, ...commands].filter((line) => ineffectiveSetup([line, 'make']))).toEqual(setups);
});
