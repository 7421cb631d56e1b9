import { reviewDefinition } from '../../machines/review/machine.ts';
import { EventLog } from '../../runtime/log/event-log.ts';
import { work } from '../../runtime/reviews/work.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { openReview } from '../commands/review-ports.ts';
import { withAgents } from './with-agents.ts';

/** The process of a step's run. */
export async function workOnStep(dir: string, run: string): Promise<void> {
  const review = openReview(new EventLog(realWorld, reviewDefinition, dir));
  // Staying after the interrupt lets the turn be stopped, and keeps what is known of it.
  const stop = new AbortController();
  process.on('SIGINT', () => stop.abort());
  await withAgents(review, ({ agents }) => work(review, run, agents, stop.signal));
}
