import { dirname, join, parse, resolve } from 'node:path';
import type { ReviewEvent, ReviewOpening } from '../../machines/review/events.ts';
import type { Step } from '../../machines/review/history.ts';
import { type Review, reviewDefinition } from '../../machines/review/machine.ts';
import type { EventLog } from '../log/event-log.ts';
import { LogStore } from '../log/store.ts';
import type { Project } from '../ports/project.ts';
import type { ReviewPorts } from './ports.ts';

export type ReviewLog = EventLog<ReviewOpening, ReviewEvent, Review>;

/** A review's log, with all that is needed to act on it. */
export type OpenReview = { project: Project; log: ReviewLog; ports: ReviewPorts };

export type PlanFiles = Record<'plan' | 'reviewLog' | 'graph' | 'feedback', string>;

const ARTIFACTS = {
  result: 'result.json',
  prompt: 'prompt.txt',
  command: 'command.json',
  config: 'opencode-config.json',
  stdout: 'stdout.txt',
  stderr: 'stderr.txt',
  transcript: 'session-export.json',
  response: 'response.txt',
  /** The output of a proof's second run, with the checks as they were. */
  recheck: 'old-checks.txt',
};

export function reviewStore(project: Project): LogStore<ReviewOpening, ReviewEvent, Review> {
  return new LogStore(project.world, reviewDefinition, project.stateDir);
}

export function projectOf(log: ReviewLog): Project {
  return { root: log.state.opening.root, stateDir: dirname(dirname(log.dir)), world: log.world };
}

/** The plan and the files beside it that are named after it. */
export function planFiles(root: string, planFile: string): PlanFiles {
  const plan = resolve(root, planFile);
  const stem = join(dirname(plan), parse(plan).name);
  return { plan, reviewLog: `${stem}-REVIEW-LOG.md`, graph: `${stem}.graph.yaml`, feedback: `${stem}.feedback.json` };
}

export function filesOf({ project, log }: OpenReview): PlanFiles {
  return planFiles(project.root, log.state.opening.planFile);
}

export function stepDir(log: ReviewLog, { number, kind }: Step): string {
  return join(log.dir, `${String(number).padStart(2, '0')}-${kind}`);
}

/** The files in a step's folder. */
export function artifacts(log: ReviewLog, step: Step): typeof ARTIFACTS {
  const paths = Object.entries(ARTIFACTS).map(([name, file]) => [name, join(stepDir(log, step), file)]);
  return Object.fromEntries(paths) as typeof ARTIFACTS;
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
export function promptFilesDir({ log, ports }: OpenReview): string {
  return join(ports.promptFiles, log.id);
}
