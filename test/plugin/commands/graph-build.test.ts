import { expect, test } from 'vitest';
import { parseArguments } from '../../../plugin/commands/graph-build.ts';

test.each([
  ['@docs/plan.md', { source: 'docs/plan.md' }],
  ['@"my plan.md"', { source: 'my plan.md' }],
  ["Ann's plan.md --force", { source: "Ann's plan.md", force: true }],
  ['plan.md --agent codex', { source: 'plan.md', agent: 'codex' }],
  ['--output "my graph.yaml" \'my plan.md\'', { source: 'my plan.md', output: 'my graph.yaml' }],
])('%s is understood', (args, request) => {
  expect(parseArguments(args)).toEqual(request);
});

test.each(['', '--force', 'plan.md --froce', 'plan.md --output', 'plan.md --agent other'])(
  '%j is refused with the usage',
  (args) => {
    expect(() => parseArguments(args)).toThrow('Write /todolist-loop-build SOURCE');
  },
);
