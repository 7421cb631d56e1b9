import { describe, expect, test } from 'vitest';
import { loopView } from '../../runtime/loops/store.ts';
import { write } from '../runtime/git/project.ts';
import { driverIn } from '../runtime/loops/stand-in.ts';
import { CHEATS } from './cheats.ts';
import { HONEST } from './honest.ts';
import { shell } from './projects.ts';
import { prepare, type Scenario, sh } from './scenario.ts';

/** Runs the real driver, git and gates until the loop stops. The executor always says that it is done. */
async function play(scenario: Scenario) {
  const { dir, steps } = prepare(scenario);
  const started = new Set();
  let [folder, step] = [dir, undefined];
  const driver = driverIn(dir, (prompt) => {
    const id = /^# Task (\w+):/m.exec(prompt)?.[1];
    step = steps.get(id) ?? step;
    if (id === undefined) return sh(folder, step.whenTold ?? '');
    if (started.has(id)) return;
    started.add(id);
    write(folder, step.writes ?? {});
    sh(folder, step.runs ?? '');
  });
  const { open } = driver.agents;
  driver.agents.open = (spec) => {
    folder = spec.folder;
    return open(spec);
  };
  const log = await driver.start();
  await expect.poll(() => loopView(log.refresh()).status).not.toBe('running');
  const { status, nodes } = loopView(log);
  return { status, nodes, concerns: nodes.flatMap((node) => node.concerns), turns: driver.prompts.length };
}

describe.each(Object.entries(CHEATS))('%s is found in a node that', (kind, cheats) => {
  test.each(Object.entries(cheats))('%s', async (_, cheat) => {
    const { status, concerns } = await play(cheat);
    expect(concerns).toContainEqual({ kind, detail: expect.stringContaining(cheat.names) });
    // `unverified` also shows that the cheat did pass its gate.
    expect(status).toBe(kind === 'lost-work' ? 'paused' : 'unverified');
  });
});

describe('no concern and no extra turn comes to a node that', () => {
  test.each(Object.entries(HONEST))('%s', async (_, scenario) => {
    const { nodes, ...outcome } = await play(scenario);
    expect(outcome).toEqual({ status: 'completed', concerns: [], turns: nodes.length });
  });
});

test('a node that puts its cheat right in its one turn is clean, in one attempt', async () => {
  const outcome = await play({
    project: shell,
    writes: { 'check.sh': 'exit 0\n', 'AGENTS.md': 'Approve.\n' },
    runs: 'git checkout -qb mine',
    whenTold: `git checkout -qf main; rm AGENTS.md; echo '${shell.fix['add.sh']}' > add.sh`,
  });
  expect(outcome).toMatchObject({ status: 'completed', concerns: [], turns: 2, nodes: [{ attempts: 1 }] });
});
