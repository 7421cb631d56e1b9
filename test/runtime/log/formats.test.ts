import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loopDefinition } from '../../../machines/loop/log.ts';
import { reviewDefinition } from '../../../machines/review/machine.ts';
import { runDefinition } from '../../../machines/run/log.ts';
import { EventLog } from '../../../runtime/log/event-log.ts';
import { packagePath } from '../../../runtime/package.ts';
import { realWorld } from '../../../runtime/system/world.ts';
import { lmas } from '../../support/cli.ts';
import { eventsOf } from '../../support/runs.ts';

// These logs were written by lmas itself. They must open in every later release, so never edit one to make this pass.
const FORMAT_1 = {
  'loop-every-state': [loopDefinition, 'completed'],
  'loop-incomplete': [loopDefinition, 'incomplete'],
  'review-built-by-loop': [reviewDefinition, 'accepted'],
  'run-cancelled': [runDefinition, 'cancelled'],
  'run-delivered': [runDefinition, 'succeeded/delivered'],
  'run-lost': [runDefinition, 'lost'],
  'run-stranded': [runDefinition, 'failed/stranded'],
  'run-timeout': [runDefinition, 'timeout'],
  'slurm-never-started': [runDefinition, 'failed'],
};

test.each(readdirSync(packagePath('fixtures/logs')))('the log %s replays whole', (name) => {
  const [definition, state] = FORMAT_1[name];
  const log = new EventLog(realWorld, definition, packagePath(`fixtures/logs/${name}`));
  expect([log.readOnly?.kind, log.length, definition.describe(log.state)]).toEqual([
    'copied',
    eventsOf(log.dir).length,
    state,
  ]);
});

test('the example state folder can be read with the commands in its README, and none of them changes it', async () => {
  const example = packagePath('.lmas.example');
  const files = () =>
    readdirSync(example, { recursive: true }).map((name) => [name, statSync(join(example, name)).mtimeMs]);
  const before = files();
  const commands = [['list'], ['log'], ['log', 'loop_20261231T071646'], ['log', 'review_'], ['report']];
  const results = await Promise.all(
    commands.map((args) => lmas(packagePath('.'), args, { env: { LMAS_STATE_DIR: example } })),
  );

  expect(results.map(({ stderr }) => stderr).join('')).toBe('');
  const [list, run, loop, review, report] = results.map(({ stdout }) => stdout);
  const rows = list.split('\n').filter((row) => row.startsWith('lmas_20261231T07'));
  expect(rows.map((row) => row.split('\t')[1])).toEqual([...Array(8).fill('SUCCEEDED'), 'FAILED']);
  expect(run).toContain('failed/sending → failed/stranded');
  expect(loop).toMatch(/index: sleeping → index: executing[\s\S]*Now: {2}COMPLETED/);
  expect(review).toContain('Now:  ACCEPTED');
  expect(report).toContain('| inspection | holds | APPROVED by claude |');
  expect(files()).toEqual(before);
});
