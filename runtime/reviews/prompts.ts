import { join } from 'node:path';
import type { Concern } from '../../machines/node/concerns/concern.ts';
import {
  authorization,
  isStep,
  lastCompleted,
  ofKind,
  type StepOf,
  sinceAuthorization,
} from '../../machines/review/history.ts';
import { type Answers, RESULT_TAG, type Verdict } from '../../machines/review/verdict.ts';
import { bullets } from '../markdown.ts';
import { renderAsset } from '../template.ts';
import type { Conversation } from './conversation.ts';
import { frozenPlan } from './inputs.ts';
import { outputTails } from './result.ts';
import { type OpenReview, promptFilesDir } from './store.ts';
import { workspaceOf } from './tree.ts';

const LONGEST_INLINE = 100_000;
// Under these, no host's read tool cuts a file or a line short.
const PART_BYTES = 40_000;
const PART_LINES = 1500;
const PIECE = /.{1,950}/gsu;

export async function promptFor(
  review: OpenReview,
  step: StepOf<'plan' | 'build' | 'inspection'>,
  conversation: Conversation,
  concerns: Concern[] = [],
): Promise<string> {
  const { project, log } = review;
  const { opening, entries } = log.state;
  const plan = frozenPlan(log, step.start.plan);
  const judged = step.kind === 'plan' ? ofKind(entries, 'plan') : ofKind(sinceAuthorization(log.state), 'inspection');
  const last = lastCompleted<StepOf<'plan' | 'inspection'>>(judged);
  const earlier = last?.result?.response;
  // Answers that were given to the builder reach the next inspector too.
  const answers = entries
    .filter(isStep)
    .slice(last?.number)
    .map(({ start }) => ('answers' in start ? start.answers : undefined))
    .findLast(Boolean);
  return renderAsset(`runtime/reviews/prompts/${step.kind}.md`, {
    root: project.root,
    planFile: opening.planFile,
    plan: enclose(review, 'plan', plan),
    findings: earlier?.findings.length ? enclose(review, 'findings', answered(earlier, answers)) : undefined,
    answerFormat: renderAsset('runtime/reviews/prompts/answer-format.md', { tag: RESULT_TAG }),
    ...(step.kind === 'build' && buildValues(review, step)),
    ...(step.kind === 'inspection' && (await inspectionValues(review, step, conversation, concerns))),
  });
}

function buildValues(review: OpenReview, { start }: StepOf<'build'>): object {
  const { log } = review;
  const entries = sinceAuthorization(log.state);
  const proof = ofKind(entries, 'proof').at(-1);
  const failures = proof?.failure?.error ?? proof?.result?.results.filter(({ exitCode }) => exitCode !== 0);
  return {
    isFix: lastCompleted(ofKind(entries, 'build')) !== undefined || ofKind(entries, 'loop').length > 0,
    commands: enclose(review, 'proof', start.commands.join('\n')),
    failedProof:
      proof && failures?.length ? enclose(review, 'failure', json({ failures, ...outputTails(log, proof) })) : '',
  };
}

async function inspectionValues(
  review: OpenReview,
  { start }: StepOf<'inspection'>,
  conversation: Conversation,
  concerns: Concern[],
): Promise<object> {
  const { log } = review;
  const { changes, patch } = await workspaceOf(review).diff(start.since, start.tree, (paths) =>
    conversation.denied(paths),
  );
  const files = changes.map(
    ({ status, path, withheld }) => `${status} ${JSON.stringify(path)}${withheld ? ` (${withheld}, not shown)` : ''}`,
  );
  const proof = ofKind(sinceAuthorization(log.state), 'proof').at(-1);
  return {
    isUnreviewed: authorization(log.state)?.unreviewed,
    isPartial: start.isPartial,
    files: enclose(review, 'files', files.join('\n') || 'No file has changed.'),
    diff: enclose(review, 'diff', patch ?? ''),
    proof: enclose(review, 'proof', json({ results: proof?.result?.results, ...(proof && outputTails(log, proof)) })),
    concerns:
      concerns.length > 0 &&
      enclose(review, 'concerns', concerns.map(({ kind, detail }) => `${kind}: ${detail}`).join('\n')),
  };
}

function answered({ findings }: Verdict, answers: Answers = []): string {
  const byId = new Map(answers.map(({ id, ...answer }) => [id, answer]));
  return json(findings.map((finding) => ({ ...finding, answer: byId.get(finding.id) })));
}

/** Someone else's text, between marks that it cannot forge, or in files if it is too long for a prompt. */
function enclose(review: OpenReview, name: string, text: string): string {
  const { clock, store } = review.log.world;
  const mark = `${name}-${clock.newId()}`;
  if (text.length <= LONGEST_INLINE) return `<${mark}>\n${text.trimEnd()}\n</${mark}>`;
  store.makeFolder(promptFilesDir(review));
  const paths = splitIntoParts(text).map((part, index) => {
    const path = join(promptFilesDir(review), `${name}-${index + 1}.txt`);
    store.write(path, part);
    return path;
  });
  return renderAsset('runtime/reviews/prompts/handout.md', { name, list: bullets(paths) }).trimEnd();
}

function splitIntoParts(text: string): string[] {
  const parts: string[][] = [];
  let bytes = Infinity;
  for (const line of text.split('\n').flatMap(wrap)) {
    bytes += Buffer.byteLength(line) + 1;
    if (bytes > PART_BYTES || parts.at(-1)?.length === PART_LINES) {
      parts.push([]);
      bytes = Buffer.byteLength(line) + 1;
    }
    parts.at(-1)?.push(line);
  }
  return parts.map((lines) => `${lines.join('\n')}\n`);
}

function wrap(line: string): string[] {
  return (line.match(PIECE) ?? ['']).map((piece, index) => (index > 0 ? `↪${piece}` : piece));
}

function json(value: unknown): string {
  return JSON.stringify(value, null, 2);
}
