import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { prune } from '../../../plugin/commands/prune.ts';
import { findProject } from '../../../runtime/system/project.ts';
import { driverIn, folderWith } from '../../runtime/loops/stand-in.ts';
import { tempFolder } from '../../support/cli.ts';
import { graphOf } from '../../support/loops.ts';

async function finishedLoop(gate: object) {
  const dir = folderWith(graphOf({ a: { gate } }, { isolate: true, max_retries: 0 }));
  execFileSync('sh', ['-c', 'git init -q && git add -A && git -c user.name=a -c user.email=a@b commit -qm first'], {
    cwd: dir,
  });
  const log = await driverIn(dir).start();
  await expect.poll(() => log.definition.isFinished(log.refresh().state)).toBe(true);
  return { log, pruned: await prune(findProject(dir), { olderThan: -1 }) };
}

test('a finished loop is pruned, unless a failed node has work in a worktree', async () => {
  const [done, failed] = await Promise.all([finishedLoop({}), finishedLoop({ files_exist: 'missing' })]);
  expect([done.pruned.removed, existsSync(done.log.dir)]).toEqual([[done.log.id], false]);
  expect(failed.pruned).toEqual({ removed: [], kept: [{ id: failed.log.id, reason: 'the work of a has not landed' }] });
});

test('an archived loop is kept while it holds patches that cleanup saved', async () => {
  const project = findProject(tempFolder());
  const saved = join(project.stateDir, 'archive/loops/loop_1/saved');
  mkdirSync(saved, { recursive: true });
  writeFileSync(join(saved, '1-a.patch'), '');
  expect(await prune(project, { olderThan: -1000 })).toMatchObject({ removed: [], kept: [{ id: 'loop_1' }] });
});
