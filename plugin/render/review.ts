import type { Concern } from '../../machines/node/concerns/concern.ts';
import { listPaths } from '../../machines/review/chain.ts';
import type { EventOf } from '../../machines/review/events.ts';
import { hasPassed, isCutShort, type Step } from '../../machines/review/history.ts';
import type { Finding, Verdict } from '../../machines/review/verdict.ts';
import { outputTails } from '../../runtime/reviews/result.ts';
import { type ReviewLog, stepDir } from '../../runtime/reviews/store.ts';
import type { ReviewView } from '../../runtime/reviews/view.ts';
import { oneLine, paragraphs, quoteLines } from '../../runtime/text.ts';
import { formatDuration } from '../../runtime/time.ts';
import { table } from './table.ts';

export function renderStatus(view: ReviewView): string {
  const { plan, status, stale, rounds, chain, findings, concerns, running } = view;
  const links = chain.map(({ name, status, hash, detail }) => [`  ${name}`, status, hash?.slice(0, 12) ?? '', detail]);
  const but = stale ? `, but its ${stale} link is stale` : '';
  return paragraphs(
    oneLine(`The review of ${plan} is ${status}${but}. Plan rounds used: ${rounds.used} of ${rounds.limit}.`),
    table(links),
    findings.length > 0 && `Open findings:\n${findings.map((finding) => `  ${headline(finding)}`).join('\n')}`,
    renderConcerns(concerns),
    running && `At work: ${running}`,
    renderNext(view),
  );
}

export function renderNext({ next }: ReviewView): string | undefined {
  return next && oneLine(`Next${next.isUsers ? ', for the user to decide' : ''}: ${next.command}  (${next.why})`);
}

/** The outcome comes last but for the next step, since a wake carries only the end of the output. */
export function renderStep(log: ReviewLog, step: Step): string {
  const where = `Details: ${stepDir(log, step)}/result.json`;
  const { result, failure } = step;
  switch (result?.type) {
    case 'plan.judged':
    case 'inspection.judged':
      return paragraphs(
        'concerns' in result && renderConcerns(result.concerns),
        ...verdictParagraphs(result.response),
        `${modelLine(result.turn.models)}\n${where}`,
      );
    case 'graph.built':
      return where;
    case 'build.ended':
      return paragraphs(`The builder's report, which proves nothing:\n${quoteLines(result.report)}`, where);
    case 'proof.ended': {
      const rows = result.results.map(({ command, exitCode, ms }) => [`exit ${exitCode}`, formatDuration(ms), command]);
      return paragraphs(
        !hasPassed(result) && output(log, step),
        table(rows),
        renderConcerns(result.concerns),
        savedEdits(result.saved),
        `${proofOutcome(result)} ${where}`,
      );
    }
    case undefined: {
      const ofProof = isCutShort(step) ? 'The proof was cut short.' : 'The proof FAILED.';
      const what = step.kind === 'proof' ? ofProof : 'The round failed, and is not counted.';
      const why = oneLine(failure?.error ?? 'The review was closed.');
      return paragraphs(
        step.kind === 'proof' && output(log, step),
        savedEdits(failure?.saved),
        `${what} ${why}\n${where}`,
      );
    }
  }
}

export function renderFinding(finding: Finding): string {
  return `${headline(finding)}\n  Evidence: ${oneLine(finding.evidence)}\n  Recommendation: ${oneLine(finding.recommendation)}`;
}

function renderConcerns(concerns: Concern[]): string | undefined {
  if (concerns.length === 0) return undefined;
  return `Concerns:\n${concerns.map(({ kind, detail }) => oneLine(`  ${kind}: ${detail}`)).join('\n')}`;
}

function savedEdits(copies: string[] = []): string | undefined {
  if (copies.length === 0) return undefined;
  const what =
    "Old checks were edited while they stood in for the build's own, which are back. The edits are saved as:";
  return [what, ...copies.map((copy) => `  ${oneLine(copy)}`)].join('\n');
}

function proofOutcome(result: EventOf<'proof.ended'>): string {
  if (!hasPassed(result)) return 'The proof FAILED.';
  if (result.changedFiles.length === 0) return 'The proof passed.';
  const paths = oneLine(listPaths(result.changedFiles));
  return `The proof DOES NOT COUNT: ${paths} changed while it ran. If it writes files, have git ignore them.`;
}

function verdictParagraphs({ verdict, summary, findings, limitations }: Verdict): string[] {
  return [
    ...findings.map(renderFinding),
    limitations.map((limitation) => `Not checked: ${oneLine(limitation)}`).join('\n'),
    `${verdict}: ${oneLine(summary)}`,
  ];
}

function headline({ id, severity, title, path }: Finding): string {
  return oneLine(`[${severity}] ${id}: ${title}${path ? ` (${path})` : ''}`);
}

function modelLine(models: string[]): string {
  return oneLine(`Model: ${models.join(', ')}`);
}

function output(log: ReviewLog, step: Step): string {
  const { stdout_tail, stderr_tail } = outputTails(log, step);
  const tails = Object.entries({ stdout: stdout_tail, stderr: stderr_tail }).filter(([, tail]) => tail.trim() !== '');
  return tails.map(([name, tail]) => `End of ${name}:\n${quoteLines(tail)}`).join('\n');
}
