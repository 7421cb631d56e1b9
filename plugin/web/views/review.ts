import type { Usage } from '../../../machines/node/events.ts';
import { addUsage, NO_USAGE } from '../../../machines/node/history.ts';
import { type Decision, type Entry, hasPassed, isStep, type Step } from '../../../machines/review/history.ts';
import type { Answers, Finding } from '../../../machines/review/verdict.ts';
import { STEP_TITLES } from '../../../runtime/reviews/history-markdown.ts';
import type { ReviewLog } from '../../../runtime/reviews/store.ts';
import { type ReviewView, readFacts, viewReview } from '../../../runtime/reviews/view.ts';
import { inProject } from '../../commands/projects.ts';
import { openReview } from '../../commands/review-ports.ts';
import { answersAfter, reviewSpending } from '../../render/report-review.ts';
import {
  findPlace,
  type Heading,
  headingOf,
  keptOpen,
  type Place,
  requireReadable,
  type ViewRequest,
} from './place.ts';

/** A round, a proof, a loop or a decision. `work` is the id of the run or the loop that did it. */
export type ReviewEntry = {
  title: string;
  at: number;
  endedAt?: number;
  outcome?: string;
  text?: string;
  work?: string;
  findings?: (Finding & { answer?: Answers[number] })[];
  limitations?: string[];
  commands?: { command: string; exitCode?: number; ms?: number }[];
};

type ReviewData = ReviewView &
  Usage & { heading: Heading; startedAt: number; updatedAt: number; entries: ReviewEntry[] };

/** Checking the evidence against the files takes a snapshot of the project, so it is not done at every look. */
const FACTS_MS = 20_000;

export async function reviewView(request: ViewRequest): Promise<{ data: ReviewData; paths: string[] }> {
  const place = findPlace(request, 'review');
  const log = reviewLog(place);
  const { state } = log;
  const moment = `${log.length} ${Math.floor(Date.now() / FACTS_MS)}`;
  const facts = await keptOpen(place, `facts ${moment}`, () => readFacts(openReview(log)));
  const { next, ...view } = viewReview(state, facts);
  const data = {
    ...view,
    ...reviewSpending(state).reduce<Usage>(addUsage, NO_USAGE),
    next: next && !log.readOnly ? { ...next, command: inProject(place.project, next.command) } : undefined,
    heading: headingOf(place, log),
    startedAt: state.opening.at,
    updatedAt: log.updatedAt,
    entries: state.entries.map((entry) => describeEntry(entry, state.entries.filter(isStep))),
  };
  return { data, paths: [log.file] };
}

export function reviewLog({ logs, id }: Place): ReviewLog {
  return requireReadable(logs.open(id).log) as ReviewLog;
}

function describeEntry(entry: Entry, steps: Step[]): ReviewEntry {
  if (entry.kind === 'decision') return { at: entry.event.at, ...describeDecision(entry.event) };
  if (entry.kind === 'loop') {
    const { start, result } = entry;
    return { title: 'Loop', at: start.at, endedAt: result?.at, outcome: result?.status ?? 'running', work: start.loop };
  }
  const { kind, start, result, failure } = entry;
  const round = steps.filter((step) => step.kind === kind).indexOf(entry) + 1;
  const by = entry.kind === 'inspection' ? ` by ${entry.start.inspector}` : '';
  return {
    title: `${STEP_TITLES[kind]} ${round}${by}`,
    at: start.at,
    endedAt: (result ?? failure)?.at,
    outcome: failure ? 'failed' : result ? 'done' : 'running',
    text: failure?.error,
    work: start.run,
    ...describeResult(entry, steps),
  };
}

function describeResult(step: Step, steps: Step[]): Partial<ReviewEntry> {
  if (step.kind === 'proof') {
    const { start, result } = step;
    const commands = start.commands.map((command, index) => ({ command, ...result?.results[index] }));
    return result ? { commands, outcome: hasPassed(result) ? 'passed' : 'failed' } : { commands };
  }
  if (step.kind === 'graph' || !step.result) return {};
  if (step.kind === 'build') return { text: step.result.report };
  const { verdict, summary, findings, limitations } = step.result.response;
  const answers = answersAfter(step, steps);
  return {
    outcome: verdict,
    text: summary,
    limitations,
    findings: findings.map((finding) => ({ ...finding, answer: answers.findLast(({ id }) => id === finding.id) })),
  };
}

function describeDecision(event: Decision): Pick<ReviewEntry, 'title' | 'text'> {
  switch (event.type) {
    case 'build.authorized':
      return {
        title: `You authorized the build, by ${event.builder === 'loop' ? 'a loop' : event.builder}`,
        text: event.unreviewed ? 'The plan was not approved.' : undefined,
      };
    case 'review.blocked':
      return { title: 'The review was blocked', text: event.reason };
    case 'review.reopened':
      return { title: `You granted another ${event.grants}` };
    case 'diff.accepted':
      return { title: 'You accepted the diff', text: event.inspected ? undefined : 'No inspection had approved it.' };
    case 'review.closed':
      return { title: `You closed the review: ${event.outcome}` };
  }
}
