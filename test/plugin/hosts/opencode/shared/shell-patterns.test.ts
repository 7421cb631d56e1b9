import { homedir } from 'node:os';
import { expect, test } from 'vitest';
import { shellPatterns } from '../../../../../plugin/hosts/opencode/shared/shell-patterns.ts';

test.each([
  ['npm test', ['npm test']],
  ['A=1 npm test > log 2>&1', ['A=1 npm test > log 2>&1']],
  ['cd web && export A=1 && npm test | tee "a b"', ['npm test', 'tee "a b"']],
  ['a && b c > f', ['a', 'b c > f', 'b c']],
  ['export A=$(a 1)', ['a 1']],
  ['f() { if a; then b & fi; }; while c; do d; done', ['a', 'b', 'c', 'd']],
  ['a `b \\`c 1\\``', ['a `b \\`c 1\\``', 'b `c 1`', 'c 1']],
  // biome-ignore lint/suspicious/noTemplateCurlyInString: shell syntax
  ['a <(b) ${x:-$(c)} $((1 + $(d)))', ['a <(b) ${x:-$(c)} $((1 + $(d)))', 'b', 'c', 'd']],
  ["echo 'a; rm x' # rm y", ["echo 'a; rm x'"]],
  ['X=1', ['X=1']],
  ['> file', ['> file']],
])('%j is checked as %j', (script, commands) => {
  expect(shellPatterns(script, '/p').commands).toEqual(commands);
});

test.each(['echo "open', 'echo $(if)', 'a && '])('%j does not parse, so it is refused', (script) => {
  expect(() => shellPatterns(script, '/p')).toThrow('Nothing was run');
});

test('the folders are those that file commands name', () => {
  const { folders } = shellPatterns('cp -r "/data/a b/x" ~/models/*.pt $OUT; python /opt/x.py; rm ../other/y', '/p/q');
  expect(folders).toEqual(['/p/q', '/data/a b', homedir(), '/p/other']);
});
