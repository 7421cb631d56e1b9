import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { nanoid } from 'nanoid';
import { isDelegated } from '../../machines/review/authorship.ts';
import {
  authorization,
  isStep,
  lastCompleted,
  ofKind,
  type StepOf,
  sinceAuthorization,
} from '../../machines/review/history.ts';
import { type Answers, RESULT_TAG, type Verdict } from '../../machines/review/verdict.ts';
import { diffBetween } from '../git/diff.ts';
import { bullets } from '../markdown.ts';
import { renderAsset } from '../template.ts';
import { outputTails } from './result.ts';
import { frozenCopy, promptFilesDir, type ReviewLog, workTree } from './store.ts';

const LONGEST_INLINE = 100_000;
// Under these, no host's read tool cuts a file or a line short.
const PART_BYTES = 40_000;
const PART_LINES = 1500;
const PIECE = /.{1,950}/gsu;

export async function promptFor(log: ReviewLog, step: StepOf<'plan' | 'build' | 'inspection'>): Promise<string> {
  const { opening, entries } = log.state;
  const plan = readFileSync(frozenCopy(log, 'plan', step.start.plan), 'utf8');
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
    root: opening.root,
    planFile: opening.planFile,
    plan: enclose(log, 'plan', plan),
    findings: earlier?.findings.length ? enclose(log, 'findings', answered(earlier, answers)) : undefined,
    answerFormat: renderAsset('runtime/reviews/prompts/answer-format.md', { tag: RESULT_TAG }),
    ...(step.kind === 'build' && buildValues(log, step)),
    ...(step.kind === 'inspection' && (await inspectionValues(log, step))),
  });
}

function buildValues(log: ReviewLog, { start }: StepOf<'build'>): object {
  const entries = sinceAuthorization(log.state);
  const proof = ofKind(entries, 'proof').at(-1);
  const failures = proof?.failure?.error ?? proof?.result?.results.filter(({ exitCode }) => exitCode !== 0);
  return {
    isFix: start.resume !== undefined || ofKind(entries, 'loop').length > 0,
    commands: enclose(log, 'proof', start.commands.join('\n')),
    failedProof:
      proof && failures?.length ? enclose(log, 'failure', json({ failures, ...outputTails(log, proof) })) : '',
  };
}

async function inspectionValues(log: ReviewLog, { start }: StepOf<'inspection'>): Promise<object> {
  const { changes, patch } = await diffBetween(workTree(log), start.since, start.tree);
  const files = changes.map(
    ({ status, path, withheld }) => `${status} ${JSON.stringify(path)}${withheld ? ` (${withheld}, not shown)` : ''}`,
  );
  const proof = ofKind(sinceAuthorization(log.state), 'proof').at(-1)?.result?.results;
  return {
    isUnreviewed: authorization(log.state)?.unreviewed,
    isPartial: start.inspector === 'opencode' && log.state.entries.some(isDelegated),
    files: enclose(log, 'files', files.join('\n') || 'No file has changed.'),
    diff: enclose(log, 'diff', patch ?? ''),
    proof: enclose(log, 'proof', json(proof)),
  };
}

function answered({ findings }: Verdict, answers: Answers = []): string {
  const byId = new Map(answers.map(({ id, ...answer }) => [id, answer]));
  return json(findings.map((finding) => ({ ...finding, answer: byId.get(finding.id) })));
}

/** Someone else's text, between marks that it cannot forge, or in files if it is too long for a prompt. */
function enclose(log: ReviewLog, name: string, text: string): string {
  const mark = `${name}-${nanoid(8)}`;
  if (text.length <= LONGEST_INLINE) return `<${mark}>\n${text.trimEnd()}\n</${mark}>`;
  mkdirSync(promptFilesDir(log), { recursive: true, mode: 0o700 });
  const paths = splitIntoParts(text).map((part, index) => {
    const path = join(promptFilesDir(log), `${name}-${index + 1}.txt`);
    writeFileSync(path, part, { mode: 0o600 });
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
