import * as z from 'zod';
import type { Role } from '../graph/models.ts';
import { parseResultBlock } from '../result-block.ts';

const TAG = 'LMAS_RESULT';
/** What a model writes is kept in the log and put into later prompts, so each text is cut at this length. */
const LONGEST_TEXT = 4000;

const Prose = z.string().overwrite((text) => text.trim().slice(0, LONGEST_TEXT));

const Work = z.object({ status: z.enum(['done', 'blocked', 'skip']), summary: Prose.default('') });
const Item = z.object({ n: z.int(), met: z.boolean(), evidence: Prose.default('') });
const Finding = z.object({ severity: z.enum(['critical', 'minor']), title: Prose, evidence: Prose.default('') });
const Findings = z.object({ findings: z.array(Finding) });
const Diagnosis = z.object({ cause: Prose, advice: Prose.nullable().default(null) });

/** How a turn came out, unless it was interrupted. */
export const TurnResult = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('work'), ...Work.shape }),
  z.object({ kind: z.literal('checklist'), items: z.array(Item) }),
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
export function readResult(role: Role, texts: readonly string[], checklist: readonly string[]): TurnResult {
  const block = parseResultBlock(texts.join('\n'), TAG, schemaOf(role, checklist));
  if (block.ok) return block.value;
  if (role !== 'executor' || !block.isMissing) return { kind: 'invalid', problem: block.problem };
  return { kind: 'work', status: 'done', summary: Prose.parse(texts.at(-1) ?? '') };
}

function schemaOf(role: Role, checklist: readonly string[]): z.ZodType<TurnResult> {
  switch (role) {
    case 'executor':
      return Work.transform((work) => ({ kind: 'work', ...work }));
    case 'light_review':
      return z.object({ items: itemsFor(checklist) }).transform(({ items }) => ({ kind: 'checklist', items }));
    case 'deep_review':
      return Findings.transform(({ findings }) => ({ kind: 'findings', findings }));
    case 'root_cause':
      return Diagnosis.transform((diagnosis) => ({ kind: 'diagnosis', ...diagnosis }));
  }
}

function itemsFor(checklist: readonly string[]): z.ZodType<z.infer<typeof Item>[]> {
  return z
    .array(Item)
    .overwrite((items) => items.toSorted((a, b) => a.n - b.n))
    .refine(
      (items) => items.length === checklist.length && items.every(({ n }, index) => n === index + 1),
      `expected exactly one item for each n from 1 to ${checklist.length}`,
    );
}
