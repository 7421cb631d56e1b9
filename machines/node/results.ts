import * as z from 'zod';
import type { Role } from '../graph/models.ts';
import { type AnswerContext, itemsOfEveryBlock, parseResultBlock } from '../result-block.ts';
import { LooseText, oneOf, YesOrNo } from '../spellings.ts';

const TAG = 'LMAS_RESULT';
/** What a model writes is kept in the log and put into later prompts, so each text is cut at this length. */
const LONGEST_TEXT = 4000;
const CUT_MARK = ' […]';

const Prose = LooseText.transform(shorten);
const OptionalProse = Prose.nullish().transform((text) => text ?? '');

const Status = oneOf({
  done: ['complete', 'completed', 'finished', 'success'],
  failed: ['fail', 'failure'],
  blocked: [],
  skip: ['skipped'],
});
/** "medium" and "major" could mean either, so a reviewer that writes them is asked again. */
const Severity = oneOf({
  critical: ['high', 'blocker', 'blocking', 'severe', 'fatal'],
  minor: ['low', 'nit', 'info', 'trivial', 'suggestion'],
});

const Work = z.object({ status: Status, summary: OptionalProse });
const Item = z.object({ n: z.coerce.number().int(), met: YesOrNo, evidence: OptionalProse });
const Checklist = z.object({ items: z.array(Item) });
const Finding = z.object({ severity: Severity, title: Prose, evidence: OptionalProse });
const Findings = z.object({ findings: z.array(Finding) });
const Diagnosis = z.object({
  cause: Prose,
  advice: OptionalProse.transform((text) => (/^(null|none|n\/a)?\.?$/i.test(text) ? null : text)),
});

/** How a turn came out, unless it was interrupted. */
export const TurnResult = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('work'), ...Work.shape }),
  z.object({ kind: z.literal('checklist'), ...Checklist.shape }),
  z.object({ kind: z.literal('findings'), ...Findings.shape }),
  z.object({ kind: z.literal('diagnosis'), ...Diagnosis.shape }),
  z.object({ kind: z.literal('invalid'), problem: z.string() }),
  /** It was stopped at its deadline. */
  z.object({ kind: z.literal('late') }),
  /** The working tree changed under a role that only reads. */
  z.object({ kind: z.literal('void'), paths: z.array(z.string()) }),
]);
export type TurnResult = z.infer<typeof TurnResult>;
export type ResultOf<Kind extends TurnResult['kind']> = Extract<TurnResult, { kind: Kind }>;

/** Reads a role's result from the texts of one turn. */
export function readResult(
  role: Role,
  texts: readonly string[],
  checklist: readonly string[],
  context: AnswerContext = {},
): TurnResult {
  const answer = texts.join('\n');
  switch (role) {
    case 'executor':
      return readWork(answer, texts.at(-1) ?? '', context);
    case 'light_review':
      return readChecklist(answer, checklist.length, context);
    case 'deep_review':
      return readFindings(answer, context);
    case 'root_cause': {
      const block = parseResultBlock(answer, TAG, Diagnosis, context);
      return block.ok ? { kind: 'diagnosis', ...block.value } : invalid(block.problem);
    }
  }
}

/** The gate decides whether the work is done, so an executor that forgets its block need not be asked for it. */
function readWork(answer: string, lastText: string, context: AnswerContext): TurnResult {
  const block = parseResultBlock(answer, TAG, Work, context);
  if (block.ok) return { kind: 'work', ...block.value };
  if (!block.isMissing) return invalid(block.problem);
  if (endsInQuestion(lastText)) return invalid(`The answer ends in a question, and has no <${TAG}> block.`);
  return { kind: 'work', status: 'done', summary: shorten(lastText.trim()) };
}

/** An item that any block of the turn calls unmet is unmet. */
function readChecklist(answer: string, count: number, context: AnswerContext): TurnResult {
  const last = parseResultBlock(answer, TAG, Checklist, context);
  const all = itemsOfEveryBlock(answer, TAG, 'items', Item, context);
  const unmet = all.filter(({ met }) => !met);
  if (!last.ok && unmet.length === 0) return invalid(last.problem);
  const items = [...new Map([...all, ...unmet].map((item) => [item.n, item])).values()].sort((a, b) => a.n - b.n);
  if (items.length === count && items.every(({ n }, index) => n === index + 1)) return { kind: 'checklist', items };
  return invalid(`The <${TAG}> block needs exactly one item for each n from 1 to ${count}.`);
}

/** A critical finding in any block of the turn counts, whatever the last block says. */
function readFindings(answer: string, context: AnswerContext): TurnResult {
  const last = parseResultBlock(answer, TAG, Findings, context);
  const final = last.ok ? last.value.findings : [];
  const isCritical = ({ severity }: { severity: string }): boolean => severity === 'critical';
  const critical = itemsOfEveryBlock(answer, TAG, 'findings', Finding, context).filter(isCritical);
  if (!last.ok && critical.length === 0) return invalid(last.problem);
  const repeated = new Set(final.filter(isCritical).map(({ title }) => title));
  return { kind: 'findings', findings: [...critical.filter(({ title }) => !repeated.has(title)), ...final] };
}

/** Looks at the last paragraph, leaving out code and any list of options that follows the question. */
function endsInQuestion(text: string): boolean {
  const prose = text
    .slice(-LONGEST_TEXT)
    .replace(/```.*?```|`[^`\n]*`/gs, '')
    .trim();
  const withoutOptions = prose.replace(/^[ \t]*([-*]|\w[.)]) .*$/gm, '').trim();
  return [prose, withoutOptions].some((text) => /？|\?[*_"')]*(\s|$)/.test(text.split(/\n\s*\n/).at(-1) ?? ''));
}

function shorten(text: string): string {
  if (text.length <= LONGEST_TEXT) return text;
  const head = text.slice(0, LONGEST_TEXT - CUT_MARK.length + 1);
  const lastSpace = head.search(/\s\S{0,100}$/);
  const kept = lastSpace > 0 ? head.slice(0, lastSpace) : head.slice(0, -1).replace(/\p{Surrogate}$/u, '');
  return `${kept}${CUT_MARK}`;
}

function invalid(problem: string): TurnResult {
  return { kind: 'invalid', problem };
}
