import { expect, test } from 'vitest';
import { loopDefinition } from '../../../machines/loop/log.ts';
import { viewLoop } from '../../../machines/loop/view.ts';
import { EventLog } from '../../../runtime/log/event-log.ts';
import { packagePath } from '../../../runtime/package.ts';
import { realWorld } from '../../../runtime/system/world.ts';

test('a real log of format 1, with a sleep, a pause, a restart, two questions and a failure, still replays', () => {
  const log = new EventLog(realWorld, loopDefinition, packagePath('fixtures/logs/loop-incomplete'));
  expect([log.readOnly.kind, loopDefinition.isFinished(log.state)]).toEqual(['copied', true]);
  expect(viewLoop(log.state, false, 0)).toMatchObject({
    status: 'incomplete',
    tokens: 13_200,
    nodes: [
      { id: 'train', status: 'DONE', attempts: 1 },
      { id: 'export', status: 'FAIL', attempts: 2, note: 'The executor never does the work.' },
      { id: 'publish', status: 'SKIP', attempts: 0 },
      { id: 'notes', status: 'DONE', attempts: 1 },
      { id: 'later', status: 'SKIP', attempts: 0 },
    ],
  });
});
