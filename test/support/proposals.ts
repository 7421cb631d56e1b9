/** A project with a plan, and a builder's answers for it. */
export const PLANNED_FILES = {
  'plan.md': '# Slugs\n\n1. Write a failing test for slugify.\n2. Implement it.\n',
  'CONTRIBUTING.md': '# Contributing\n\nUse ES modules.\n',
};

function proposal() {
  return {
    goal: 'Add slugify',
    constraints: ['Use ES modules (CONTRIBUTING.md:3)'],
    nodes: [
      {
        id: 'red',
        name: 'Write the test',
        description: 'Write slug.test.js.',
        constraints: ['Do not implement it yet (plan.md:3-4)'],
        gate: { files_exist: ['slug.test.js'], checklist: [], command: '! node --test' },
        allow: ['broken-gate'],
        gate_reason: 'The test must fail for now.',
      },
      { id: 'green', name: 'Implement it', description: 'Write slug.js.', gate: { command: 'node --test' } },
    ],
    edges: [{ from: 'red', to: 'green', type: 'hard', category: 'interface' }],
  };
}

/** The answer that holds the proposal, after `change` has been made to it. */
export function answer(change = (_graph) => {}) {
  const graph = proposal();
  change(graph);
  return `Here is the graph.\n<LMAS_RESULT>${JSON.stringify(graph)}</LMAS_RESULT>`;
}
