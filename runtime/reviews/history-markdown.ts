import type { Turn } from '../../machines/review/events.ts';
import type { Decision, Entry, LoopRun, ReviewHistory, Step } from '../../machines/review/history.ts';
import { turnOf } from '../../machines/review/history.ts';
import type { Verdict } from '../../machines/review/verdict.ts';
import { plain } from '../markdown.ts';

export const STEP_TITLES = {
  plan: 'Plan review',
  graph: 'Graph',
  build: 'Build',
  proof: 'Proof',
  inspection: 'Inspection',
};

/** A review's history for people: hashes, sessions, models, findings and their answers, and no transcripts. */
export function renderHistory({ opening, entries }: ReviewHistory): string {
  const sections = entries.map((entry) => section(entry).filter(Boolean).join('\n'));
  return `${[`# Review of ${plain(opening.planFile)}`, ...sections].join('\n\n')}\n`;
}

function section(entry: Entry): (string | false | undefined)[] {
  if (entry.kind === 'decision') return [heading(entry.event.at, decision(entry.event))];
  if (entry.kind === 'loop') return loopLines(entry);
  const { start, result, failure } = entry;
  const turn = turnOf(entry);
  const answers = ('answers' in start && start.answers) || [];
  return [
    `${heading(start.at, `${entry.number}. ${STEP_TITLES[entry.kind]}`)}\n`,
    `- Plan: \`${start.plan}\``,
    'tree' in start && `- Tree: \`${start.tree}\``,
    'agent' in start && `- Agent: ${start.agent}`,
    'inspector' in start && `- Inspector: ${start.inspector}`,
    'fresh' in start && start.fresh && '- A new session was asked for with `--fresh`.',
    ...answers.map(
      ({ id, accepted, reason }) => `- ${accepted ? 'Accepted' : 'Rejected'} ${plain(id)}: ${plain(reason)}`,
    ),
    turn && turnLine(entry, turn),
    failure && `- **Failed:** ${plain(failure.error)}`,
    ...resultLines(entry),
    ...(result && 'concerns' in result ? result.concerns : []).map(
      ({ kind, detail }) => `- **Concern (${kind}):** ${plain(detail)}`,
    ),
  ];
}

function resultLines({ result }: Step): string[] {
  switch (result?.type) {
    case 'plan.judged':
    case 'inspection.judged':
      return verdictLines(result.response);
    case 'graph.built':
      return [`- Graph: \`${result.graph}\``];
    case 'build.ended':
      return [`- Tree afterwards: \`${result.tree}\``];
    case 'proof.ended':
      return result.results.map(({ command, exitCode }) => `- Exit ${exitCode}: ${plain(command)}`);
    case undefined:
      return [];
  }
}

function verdictLines({ verdict, summary, findings, limitations }: Verdict): string[] {
  return [
    `- **${verdict}:** ${plain(summary)}`,
    ...findings.flatMap(({ id, severity, title, path, evidence, recommendation }) => [
      `- Finding ${plain(id)} (${severity}${path ? `, ${plain(path)}` : ''}): ${plain(title)}`,
      `  - Evidence: ${plain(evidence)}`,
      `  - Recommendation: ${plain(recommendation)}`,
    ]),
    ...limitations.map((limitation) => `- Limitation: ${plain(limitation)}`),
  ];
}

function turnLine({ start }: Step, { session, models }: Turn): string {
  const requested =
    'model' in start && start.model ? [start.model, start.variant].filter(Boolean).join('#') : 'the default';
  return `- Session: ${plain(`${session?.id ?? 'none'}; model requested: ${requested}; observed: ${models.join(', ') || 'none'}`)}`;
}

function loopLines({ start, result }: LoopRun): (string | undefined)[] {
  return [
    `${heading(start.at, `The user gave the graph the go-ahead: \`${start.loop}\``)}\n`,
    `- Graph: \`${start.graph}\``,
    ...(result?.nodes ?? []).map(({ id, status, attempts, gate }) => {
      const command = gate ? `; exit ${gate.exitCode ?? 'unknown'}: ${plain(gate.command)}` : '';
      return `- ${plain(id)}: ${status}, attempts: ${attempts}${command}`;
    }),
    result && `- **The loop is ${result.status}.** Tree afterwards: \`${result.tree}\``,
  ];
}

function decision(event: Decision): string {
  switch (event.type) {
    case 'build.authorized':
      return `The user authorized a build by ${event.builder}${event.unreviewed ? ' of an UNREVIEWED plan' : ''}`;
    case 'review.blocked':
      return `Blocked: ${event.reason}`;
    case 'review.reopened':
      return `The user reopened the review for one more ${event.grants === 'retry' ? 'try' : event.grants}`;
    case 'diff.accepted':
      return `The user accepted the diff${event.inspected ? '' : ' UNINSPECTED'}, at tree \`${event.tree}\``;
    case 'review.closed':
      return `Closed: ${event.outcome}`;
  }
}

function heading(at: number, title: string): string {
  return `## ${title} (${new Date(at).toISOString().slice(0, 16).replace('T', ' ')} UTC)`;
}
