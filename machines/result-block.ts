import { jsonrepair } from 'jsonrepair';
import * as z from 'zod';

/** `problem` is a sentence fit to send back to the model. `isMissing` tells no block at all from a bad one. */
export type ResultBlock<T> = { ok: true; value: T } | { ok: false; isMissing: boolean; problem: string };

export interface AnswerContext {
  /** What the model was asked. A block that only repeats an example from it is no answer. */
  prompt?: string;
  /** The provider stopped the answer at its length limit. */
  isCutOff?: boolean;
}

/** A limit on opening and closing tags, which keeps the search for their pairs cheap. */
const MOST_TAGS = 50;
const LISTED_ISSUES = 5;
const STRINGS = /"[^"\\]*(?:\\.[^"\\]*)*"/gs;
/** Outside strings: an unclosed string, or a list that holds `...` or a comment in place of its items. */
const OMISSION = /"|\.\.\.|…|\[\s*\/[/*]/;

/** Reads `<TAG>json</TAG>` from a model's answer. Only the last block counts, even if an earlier one is valid. */
export function parseResultBlock<T>(
  answer: string,
  tag: string,
  schema: z.ZodType<T>,
  context: AnswerContext = {},
): ResultBlock<T> {
  return parseResultBlocks(answer, tag, schema, context).last;
}

/** The last block, and the value of every valid block, for a reader that must not miss an earlier objection. */
export function parseResultBlocks<T>(
  answer: string,
  tag: string,
  schema: z.ZodType<T>,
  { prompt = '', isCutOff = false }: AnswerContext = {},
): { last: ResultBlock<T>; values: T[] } {
  const examples = examplesIn(prompt, tag);
  const found = findBlocks(answer, tag);
  const blocks = found
    .filter((block) => !block.ok || !examples.has(JSON.stringify(block.value)))
    .map((block) => (block.ok ? check(block.value, tag, schema) : block));
  const values = blocks.flatMap((block) => (block.ok ? [block.value] : []));
  if (isCutOff) return { last: invalid('The answer was cut off at the length limit. Give a shorter one.'), values };
  const none: ResultBlock<T> =
    found.length > 0
      ? invalid(`The <${tag}> block only repeats the example. Give your own result.`)
      : { ok: false, isMissing: true, problem: `The answer has no <${tag}> block.` };
  return { last: blocks.at(-1) ?? none, values };
}

/** The valid items of the list `key` in every block, so that a fault beside an objection does not hide it. */
export function itemsOfEveryBlock<T>(
  answer: string,
  tag: string,
  key: string,
  item: z.ZodType<T>,
  context: AnswerContext,
): T[] {
  const { values } = parseResultBlocks(answer, tag, z.object({ [key]: z.array(z.unknown()) }), context);
  return values.flatMap((block) => block[key] ?? []).flatMap((each) => item.safeParse(each).data ?? []);
}

/** The first few faults, each with the path to it: `findings.0.severity: Invalid option`. */
export function describeIssues({ issues }: z.ZodError): string {
  return issues
    .slice(0, LISTED_ISSUES)
    .map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message))
    .join('; ');
}

/** Our examples start a line, unlike quoted text, and hold placeholder sentences, unlike `{"findings": []}`. */
function examplesIn(prompt: string, tag: string): Set<string> {
  const blocks = prompt
    .split(new RegExp(`^(?=<${tag}>)`, 'm'))
    .filter((text) => text.startsWith(`<${tag}>`))
    .flatMap((text) => findBlocks(text.slice(0, text.indexOf(`</${tag}>`) + `</${tag}>`.length), tag));
  return new Set(blocks.map((block) => (block.ok ? JSON.stringify(block.value) : '')).filter((json) => / /.test(json)));
}

function findBlocks(answer: string, tag: string): ResultBlock<unknown>[] {
  const [open, close] = [`<${tag}>`, `</${tag}>`];
  const positions = (text: string): number[] =>
    Array.from(answer.matchAll(new RegExp(text, 'gi')), ({ index }) => index);
  const [opens, closes] = [positions(open), positions(close)];
  if (Math.max(opens.length, closes.length) > MOST_TAGS) return [invalid(`Give one ${open} block, not many.`)];

  const blocks: ResultBlock<unknown>[] = [];
  let readUpTo = 0;
  for (const [index, position] of opens.entries()) {
    if (position < readUpTo) continue;
    const start = position + open.length;
    const ends = closes.filter((end) => end >= start);
    const isClosed = (ends[0] ?? Infinity) < (opens[index + 1] ?? Infinity);
    // Prose may name the tag, as in "see the <TAG> block".
    if (!/^\s*([{[]|```)/.test(answer.slice(start))) {
      if (isClosed) blocks.push(invalid(`The ${open} block is not JSON.`));
      continue;
    }
    // A string in the JSON may quote the closing tag, so the block ends at the first one that completes the JSON.
    const end = ends.find((end) => isComplete(withoutFence(answer.slice(start, end))));
    if (end === undefined) {
      const fault = isClosed ? 'is not JSON: it is incomplete' : `is not closed by ${close}`;
      blocks.push(invalid(`The ${open} block ${fault}.`));
      continue;
    }
    blocks.push(readJson(withoutFence(answer.slice(start, end)), open));
    readUpTo = end;
  }
  return blocks;
}

/** jsonrepair would finish a text that was cut short, and so turn `{"findings": [` into a pass. */
function isComplete(json: string): boolean {
  const structure = json.replace(STRINGS, '');
  const count = (bracket: string): number => structure.split(bracket).length;
  return (
    !OMISSION.test(structure) && !/<\/?\w+>/.test(structure) && count('{') === count('}') && count('[') === count(']')
  );
}

function readJson(text: string, open: string): ResultBlock<unknown> {
  try {
    return { ok: true, value: parseLeniently(text) };
  } catch (error) {
    return invalid(`The ${open} block is not JSON: ${(error as Error).message}.`);
  }
}

/** jsonrepair guesses where a string ends, and may misread valid JSON whose strings hold brackets. */
function parseLeniently(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return JSON.parse(jsonrepair(text));
  }
}

function check<T>(json: unknown, tag: string, schema: z.ZodType<T>): ResultBlock<T> {
  const parsed = schema.safeParse(json);
  if (parsed.success) return { ok: true, value: parsed.data };
  return invalid(`The <${tag}> block has the wrong shape: ${describeIssues(parsed.error)}.`);
}

function withoutFence(text: string): string {
  return text
    .trim()
    .replace(/^`{3,5}\w*/, '')
    .replace(/`{3,5}$/, '');
}

function invalid(problem: string): ResultBlock<never> {
  return { ok: false, isMissing: false, problem };
}
