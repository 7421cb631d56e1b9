import { readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { userStateDir } from '../../../../runtime/package.ts';
import { makeFifos } from '../../../../runtime/system/process/fifo.ts';
import { FifoToken } from '../../../../runtime/system/process/liveness.ts';

test('what a killed process left long ago is swept away, but not a living or a starting one', () => {
  const folder = join(userStateDir(), 'presence');
  const living = new FifoToken().announce();
  makeFifos(join(folder, 'killed.fifo'), join(folder, 'starting.fifo'));
  for (const token of [living, 'killed']) utimesSync(join(folder, `${token}.fifo`), 0, 0);
  const next = new FifoToken().announce();
  expect(readdirSync(folder).sort()).toEqual([living, next, 'starting'].map((token) => `${token}.fifo`).sort());
});
