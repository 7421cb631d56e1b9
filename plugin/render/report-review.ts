import type { Link } from '../../machines/review/chain.ts';
import {
  authorization,
  decisions,
  isStep,
  latestConcerns,
  ofKind,
  type Step,
  type StepOf,
  turnOf,
} from '../../machines/review/history.ts';
import type { Review } from '../../machines/review/machine.ts';
import type { Answers, Finding } from '../../machines/review/verdict.ts';
import { bullets, code, grid, plain } from '../../runtime/markdown.ts';
import { paragraphs } from '../../runtime/text.ts';
import { formatDuration } from '../../runtime/time.ts';
import { type Spending, section } from './report-parts.ts';

type Round = StepOf<'plan' | 'inspection'>;

const ROLES = {
  plan: 'plan review',
  graph: 'graph builder',
  build: 'builder',
  proof: 'proof',
  inspection: 'inspection',
};

export function chainSection(chain: Link[]): string {
  const rows = chain.map(({ name, status, detail, hash }) => [
    name,
    status === 'holds' ? status : `**${status}**`,
    plain(detail),
    hash ? code(hash.slice(0, 12)) : '',
  ]);
  return section('Evidence', grid(['Link', 'Status', 'Detail', 'SHA-256'], rows));
}

/** Each round of one kind, with its findings and the answers that they got. */
export function roundsSection({ entries }: Review, kind: Round['kind']): string {
  const rounds: Round[] = ofKind(entries, kind);
  const describe = (round: Round, index: number): string => {
    const by = round.kind === 'inspection' ? ` by ${round.start.inspector}` : '';
    const ended = round.result ?? round.failure;
    const time = ended ? ` (${formatDuration(ended.at - round.start.at)})` : '';
    const heading = (outcome: string): string => `### Round ${index + 1}${by}: ${outcome}${time}`;
    if (!round.result) return paragraphs(heading('no verdict'), round.failure && plain(round.failure.error));
    const { verdict, summary, findings } = round.result.response;
    const answers = answersAfter(round, entries.filter(isStep));
    return paragraphs(
      heading(verdict),
      plain(summary),
      bullets(findings.map((finding) => describeFinding(finding, answers))),
    );
  };
  return section(kind === 'plan' ? 'Plan review' : 'Inspection', paragraphs(...rounds.map(describe)));
}

export function proofSection({ entries }: Review): string {
  const rows = ofKind(entries, 'proof').flatMap(({ start, result }, index) =>
    start.commands.map((command, at) => {
      const ran = result?.results[at];
      return [
        String(index + 1),
        plain(command),
        ...(ran ? [String(ran.exitCode), formatDuration(ran.ms)] : ['none', '']),
      ];
    }),
  );
  return section('Proof', grid(['Run', 'Command', 'Exit code', 'Time'], rows));
}

export function reviewSpending({ entries }: Review): Spending[] {
  return entries.filter(isStep).flatMap((step) => {
    const turn = turnOf(step);
    if (!turn) return [];
    return {
      role: ROLES[step.kind],
      model: turn.models.join(', ') || 'unknown',
      tokens: turn.tokens,
      cost: turn.costUsd,
    };
  });
}

/** What the review's record does not show, as Markdown sentences. */
export function reviewGaps(review: Review, chain: Link[]): string[] {
  const { entries } = review;
  const broken = chain.filter(({ status }) => status !== 'holds');
  const limitations = [ofKind(entries, 'plan'), ofKind(entries, 'inspection')].flatMap((rounds: Round[]) => {
    const last = rounds.findLast(({ result }) => result);
    const said = last?.result?.response.limitations ?? [];
    return said.map((limitation) => `The ${ROLES[last?.kind ?? 'plan']} noted: ${plain(limitation)}`);
  });
  return [
    authorization(review)?.unreviewed && 'The user authorized the build of a plan that was not approved.',
    decisions(entries, 'diff.accepted').some(({ inspected }) => !inspected) &&
      'The user accepted the diff without an inspection that approved it.',
    ...broken.map(
      ({ name, status, detail }) => `${name[0]?.toUpperCase()}${name.slice(1)}, ${status}: ${plain(detail)}.`,
    ),
    ...latestConcerns(review).map(({ kind, detail }) => `Concern (${kind}): ${plain(detail)}`),
    ...limitations,
  ].filter((gap) => typeof gap === 'string');
}

/** Answers come with the next round or fix. Every verdict numbers its findings afresh, so none after the next is ours. */
export function answersAfter(round: Round, steps: Step[]): Answers {
  const later = steps.slice(round.number);
  const next = later.findIndex(({ result }) => result && 'response' in result);
  return later
    .slice(0, next < 0 ? undefined : next + 1)
    .flatMap(({ start }) => ('answers' in start && start.answers) || []);
}

function describeFinding({ id, severity, title, path, evidence, recommendation }: Finding, answers: Answers): string {
  const answer = answers.findLast((each) => each.id === id);
  return `**${plain(id)}** (${severity}${path ? `, ${code(path)}` : ''}): ${plain(title)}\n${bullets([
    `Evidence: ${plain(evidence)}`,
    `Recommendation: ${plain(recommendation)}`,
    answer ? `${answer.accepted ? 'Accepted' : 'Rejected'}: ${plain(answer.reason)}` : 'No answer was recorded.',
  ])}`;
}
