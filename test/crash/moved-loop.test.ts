import { execFileSync } from 'node:child_process';
import { renameSync } from 'node:fs';
import { expect, test } from 'vitest';
import { adoptLogs, foreignLogs } from '../../plugin/commands/adopt.ts';
import { planStart } from '../../plugin/commands/loop-start.ts';
import { recordMove } from '../../runtime/loops/requests.ts';
import { findProject } from '../../runtime/system/project.ts';
import { driverIn, folderWith, reaches, WORKING } from '../runtime/loops/stand-in.ts';
import { graphOf } from '../support/loops.ts';
import { read } from '../support/runs.ts';

/** A project whose loop has finished `a`, and whose driver stopped in the middle of `b`. */
async function halfDone() {
  const nodes = { a: { gate: { command: 'true' } }, b: { gate: { command: 'pwd >> "$HOME/gates"' } } };
  const dir = folderWith(graphOf(nodes, { edges: [{ from: 'a', to: 'b' }] }));
  const driver = driverIn(dir, (prompt) => (prompt.includes('# Task b') ? WORKING : undefined));
  await driver.start();
  await expect.poll(() => driver.prompts.join()).toContain('# Task b');
  await driver.stop();
  return dir;
}

async function expectToGoOnIn(dir: string) {
  const plan = await planStart(findProject(dir), { cwd: dir });
  expect(plan.do).toBe('resume');
  recordMove(plan.log, 'new parent');
  const driver = driverIn(dir);
  await reaches(plan.log, { status: 'completed' });
  expect(driver.prompts.join()).not.toContain('# Task a');
  expect(read(process.env.HOME, 'gates').split('\n').at(-2)).toBe(dir);
}

test('a loop goes on in its renamed project, and repeats no finished node', async () => {
  const dir = await halfDone();
  renameSync(dir, `${dir}-moved`);
  await expectToGoOnIn(`${dir}-moved`);
});

test('a copied loop shows its gates, and goes on in the copy only once it is adopted', async () => {
  const dir = await halfDone();
  const copy = `${dir}-copy`;
  execFileSync('cp', ['-a', dir, copy]);
  const project = findProject(copy);
  await expect(planStart(project, { cwd: copy })).rejects.toThrow('`lmas adopt`');

  const foreign = foreignLogs(project);
  expect(foreign[0].wouldRun).toContain('gate b: pwd >> "$HOME/gates"');
  adoptLogs(project, foreign);
  await expectToGoOnIn(copy);
});
