import * as z from 'zod';

// Values as people type them. The YAML reader hands every scalar over as text, so `1.10` and `007` keep their
// spelling, and every mapping as a Map, so numeric keys keep their order.

/** A mapping with exactly these keys, of which an empty one counts as absent. `expand` reads a form in one line. */
export function mapping<Shape extends z.ZodRawShape>(
  shape: Shape,
  expand?: (text: string) => unknown,
): z.ZodType<z.output<z.ZodObject<Shape>>> {
  return z.preprocess(
    (input) => {
      const entries = entriesOf(expand && typeof input === 'string' ? expand(input) : (input ?? {}));
      if (!entries) return input;
      return Object.fromEntries(entries.filter(([key, value]) => !(Object.hasOwn(shape, key) && isEmpty(value))));
    },
    z.strictObject(shape).meta({ type: expand ? ['object', 'string'] : 'object' }),
  );
}

/** A list, or a single item in place of one. Empty items are dropped last, so an error names the right index. */
export function list<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z
    .preprocess((input) => [input].flat().map((each) => (isEmpty(each) ? null : each)), z.array(item.nullable()))
    .transform((items) => items.filter((each) => each !== null))
    .default([]);
}

/** As `list`, and also one line of items with commas between them. A comma in a glob's `{a, b}` parts nothing. */
export function commaList<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z
    .preprocess((input) => (typeof input === 'string' ? input.match(/(?:\{[^{}]*\}|[^,])+/g) : input), list(item))
    .default([]);
}

export const Text = z.preprocess(
  (input) => (typeof input === 'number' || typeof input === 'boolean' ? String(input) : input),
  z.string().trim(),
);

/** A path or a glob that stays inside the project, without its `.` and `..` steps. The root itself is `.`. */
export const ProjectPath = Text.refine(
  (path) => !/^([/~]|[a-z]:[/\\]|\$\{?(HOME|PWD)\b)/i.test(path) && stepsOf(path)[0] !== '..',
  "Write a path inside the project, starting from the project's root.",
).transform((path) => stepsOf(path).join('/') || '.');

/** One of `words`, in any letter case, with a space or an underscore for a hyphen. */
export function word<const Word extends string>(words: readonly Word[]): z.ZodType<Word> {
  return z.preprocess(
    (input) => (typeof input === 'string' ? input.trim().toLowerCase().replace(/[ _]/g, '-') : input),
    z.enum(words),
  );
}

const FLAG_WORDS = z.stringbool();

export const Flag = z.preprocess(
  (input) => FLAG_WORDS.safeParse(Text.safeParse(input).data).data ?? input,
  z.boolean(),
);

const NUMERAL = /^[+-]?(\d+(_\d+)*|[1-9]\d{0,2}(,\d{3})+|(?=\.\d))(\.\d*)?(e[+-]?\d+)?$/i;

/** `600000`, `600_000` or `6e5`. Only a whole number may have commas, since a price of `1,500` could be one and a half. */
export function numeral(schema: z.ZodNumber): z.ZodType<number> {
  const separators = schema.format === 'safeint' ? /[_,]/g : /_/g;
  return z.preprocess((input) => {
    const digits = typeof input === 'string' && NUMERAL.test(input.trim()) && input.replace(separators, '');
    return digits && !digits.includes(',') ? Number(digits) : input;
  }, schema);
}

/** The entries of a Map or a plain object, and undefined for anything else. */
export function entriesOf(input: unknown): [string, unknown][] | undefined {
  if (input instanceof Map) return [...input].map(([key, value]) => [String(key), value]);
  return typeof input === 'object' && input !== null && !Array.isArray(input) ? Object.entries(input) : undefined;
}

function stepsOf(path: string): string[] {
  const steps: string[] = [];
  // A backslash before a letter is a Windows separator. Before any other character it is a glob's escape.
  for (const step of path.split(/\/|\\(?=[\p{L}\p{N}._]|$)/u)) {
    if (step === '..' && steps.length > 0 && steps.at(-1) !== '..') steps.pop();
    else if (step !== '' && step !== '.') steps.push(step);
  }
  return steps;
}

function isEmpty(value: unknown): boolean {
  return value === null || value === undefined || (typeof value === 'string' && value.trim() === '');
}
