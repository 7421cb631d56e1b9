import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loopDefinition } from '../../../machines/loop/log.ts';
import { inCreationOrder } from '../../../runtime/log/ids.ts';
import { LogStore } from '../../../runtime/log/store.ts';
import { realWorld } from '../../../runtime/system/world.ts';
import { tempFolder } from '../../support/cli.ts';

test('logs are in the order they were begun, across the end of summer time and across time zones', () => {
  const times = ['20261025T090000+0900', '20261025T025000+0200', '20261025T021000+0100', '20261024T234500-0230'];
  const ids = times.map((time) => `loop_${time}_41_7`);
  const store = new LogStore(realWorld, loopDefinition, tempFolder());
  for (const id of ids) mkdirSync(join(store.dir, id), { recursive: true });
  expect(store.ids()).toEqual(ids);
});

test('logs that are begun within one second keep their order', () => {
  const ofOneProcess = Array.from({ length: 50 }, () => realWorld.clock.newLogId('loop'));
  expect(inCreationOrder(ofOneProcess.toReversed())).toEqual(ofOneProcess);
  const ofTwo = ['999_900', '999_1000', '1000_5'].map((end) => `loop_20261025T090000+0900_${end}`);
  expect(inCreationOrder(ofTwo.toReversed())).toEqual(ofTwo);
});
