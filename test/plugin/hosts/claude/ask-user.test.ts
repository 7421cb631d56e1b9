import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { packagePath } from '../../../../runtime/package.ts';

function decision(command) {
  const input = JSON.stringify({ tool_name: 'Bash', tool_input: { command } });
  const output = execFileSync('sh', [packagePath('plugin/hosts/claude/plugin/hooks/ask-user.sh')], {
    input,
    encoding: 'utf8',
  });
  return output && JSON.parse(output).hookSpecificOutput.permissionDecision;
}

test.each([
  'lmas review authorize --builder claude',
  'cd app && "/a b/lmas" \'review\'\t\\\n  "accept"',
  'lmas start -- lmas review reopen',
  'sh -c "lmas review close"',
  'lmas review build --plan a.md --run-graph=0123456789ab',
])('%j is put to the user', (command) => {
  expect(decision(command)).toBe('ask');
});

test.each(['lmas review plan', 'lmas review build', 'git commit -m "The review accepted it"', 'ls'])(
  '%j is left to the usual rules',
  (command) => {
    expect(decision(command)).toBe('');
  },
);
