import { expect, test } from 'vitest';
import { packagePath, readAsset } from '../../runtime/package.ts';

const modules = import.meta.glob('../../machines/*/machine.ts', { eager: true });
const machines = Object.values(modules).flatMap((module) => Object.values(module).filter((value) => value.root));

const everyState = (state) => [state, ...Object.values(state.states).flatMap(everyState)];

test('there are five machines', () => {
  expect(machines.map(({ id }) => id).sort()).toEqual(['handoff', 'loop', 'node', 'review', 'run']);
});

// A pure fold never runs a timer or an actor, so a chart that has one would be silently wrong.
test.each(machines)('no state of $id has `after` or `invoke`', ({ root }) => {
  const offenders = everyState(root).filter(({ after, invoke }) => after.length + invoke.length > 0);
  expect(offenders.map(({ id }) => id)).toEqual([]);
});

test('the diagrams in docs/architecture.md are current (vitest -u redraws them)', async () => {
  const redrawn = machines.reduce((page, machine) => {
    const block = new RegExp(`(?<=^%% ${machine.id}\n)[^\`]*`, 'm');
    expect(page).toMatch(block);
    return page.replace(block, `${diagram(machine.root).join('\n')}\n`);
  }, readAsset('docs/architecture.md'));
  await expect(redrawn).toMatchFileSnapshot(packagePath('docs/architecture.md'));
});

function diagram(root) {
  const name = (state) => (state === root ? 'any' : state.key);
  const arrows = new Map();
  for (const { from, to, event } of everyState(root).flatMap(movesFrom)) {
    const arrow = `${name(from)} --> ${name(to)}`;
    arrows.set(arrow, (arrows.get(arrow) ?? new Set()).add(event));
  }
  return [
    'stateDiagram-v2',
    ...(movesFrom(root).length > 0 ? ['  state "any unfinished state" as any'] : []),
    ...outline(root),
    ...[...arrows].map(([arrow, events]) => `  ${arrow}: ${[...events].join(', ')}`),
  ];
}

function movesFrom(from) {
  return [...from.transitions].flatMap(([event, transitions]) =>
    transitions.flatMap(({ target = [] }) => target.filter((to) => to !== from).map((to) => ({ from, to, event }))),
  );
}

function outline(parent) {
  const lines = Object.values(parent.states).flatMap((state) => {
    if (state.type === 'compound') return [`state ${state.key} {`, ...outline(state), '}'];
    if (state.type === 'final') return `${state.key} --> [*]`;
    return parent.parent ? state.key : [];
  });
  return [`[*] --> ${parent.config.initial}`, ...lines].map((line) => `  ${line}`);
}
