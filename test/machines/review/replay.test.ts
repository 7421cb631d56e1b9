import { expect, test } from 'vitest';
import { reviewDefinition } from '../../../machines/review/machine.ts';
import { EventLog } from '../../../runtime/log/event-log.ts';
import { packagePath } from '../../../runtime/package.ts';
import { viewReview } from '../../../runtime/reviews/view.ts';
import { realWorld } from '../../../runtime/system/world.ts';

test('a review that 0.1 wrote still replays to an unbroken chain', () => {
  const log = new EventLog(realWorld, reviewDefinition, packagePath('fixtures/logs/review-built-by-loop'));
  const { status, chain } = viewReview(log.state);
  expect([log.readOnly.kind, status]).toEqual(['copied', 'accepted']);
  expect(chain.filter((link) => link.status === 'holds').map(({ name }) => name)).toEqual(
    'plan authorization graph gates proof inspection'.split(' '),
  );
});
