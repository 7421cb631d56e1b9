import { dirname, join, parse, resolve } from 'node:path';
import type { ReviewEvent, ReviewOpening } from '../../machines/review/events.ts';
import { isStep, type ReviewHistory, type Step } from '../../machines/review/history.ts';
import { type Review, reviewDefinition } from '../../machines/review/machine.ts';
import type { WorkTree } from '../git/snapshot.ts';
import type { EventLog } from '../log/event-log.ts';
import { LogStore } from '../log/store.ts';
import { userStateDir } from '../package.ts';
import type { Project } from '../ports/project.ts';

export type ReviewLog = EventLog<ReviewOpening, ReviewEvent, Review>;

/** Any plan's, since another review writes its own whenever it moves. The digits are those of one being replaced. */
const REVIEW_LOGS = /-REVIEW-LOG\.md(\.\d+)?$/;

export function reviewStore(project: Project): LogStore<ReviewOpening, ReviewEvent, Review> {
  return new LogStore(project.world, reviewDefinition, project.stateDir);
}

export function projectOf(log: ReviewLog): Project {
  return { root: log.state.opening.root, stateDir: dirname(dirname(log.dir)), world: log.world };
}

/** The plan and the files beside it that are named after it. */
export function planFiles({ opening }: ReviewHistory): Record<'plan' | 'reviewLog' | 'graph' | 'feedback', string> {
  const plan = resolve(opening.root, opening.planFile);
  const stem = join(dirname(plan), parse(plan).name);
  return { plan, reviewLog: `${stem}-REVIEW-LOG.md`, graph: `${stem}.graph.yaml`, feedback: `${stem}.feedback.json` };
}

/** The working tree without the review's own files. */
export function workTree(log: ReviewLog, alsoExcluded: string[] = []): WorkTree {
  const feedback = log.state.entries
    .filter(isStep)
    .flatMap(({ start }) => ('feedbackFile' in start && start.feedbackFile) || []);
  const { root, stateDir } = projectOf(log);
  const exclude = [stateDir, REVIEW_LOGS, ...Object.values(planFiles(log.state)), ...feedback, ...alsoExcluded];
  return { root, store: join(log.dir, 'snapshots'), exclude };
}

export function stepDir(log: ReviewLog, { number, kind }: Step): string {
  return join(log.dir, `${String(number).padStart(2, '0')}-${kind}`);
}

/** Where the plan or the graph with that hash is kept. */
export function frozenCopy(log: ReviewLog, kind: 'plan' | 'graph', hash: string): string {
  return join(log.dir, `${kind}-${hash}.${kind === 'plan' ? 'md' : 'yaml'}`);
}

/** Holds a copy of the log of a loop that built the plan, which outlives any cleanup of the loop itself. */
export function loopCopyDir(log: ReviewLog, loop: string): string {
  return join(log.dir, loop);
}

/** Holds what is too long for a prompt, while a round runs. It cannot be in the state folder, which is hidden. */
export function promptFilesDir(log: ReviewLog): string {
  return join(userStateDir(), 'handouts', log.id);
}
