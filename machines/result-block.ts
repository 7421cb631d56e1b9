import type * as z from 'zod';

/** `problem` is a sentence fit to send back to the model. `isMissing` tells no block at all from a bad one. */
export type ResultBlock<T> = { ok: true; value: T } | { ok: false; isMissing: boolean; problem: string };

/** The JSON may quote its own opening tag. This many quotations are looked past, which keeps the search linear. */
const QUOTED_TAGS = 20;
const LISTED_ISSUES = 5;

/** Reads `<TAG>json</TAG>` from a model's answer. Only the last block counts, even if an earlier one is valid. */
export function parseResultBlock<T>(answer: string, tag: string, schema: z.ZodType<T>): ResultBlock<T> {
  const [open, close] = [`<${tag}>`, `</${tag}>`];
  const end = answer.lastIndexOf(close);
  const trailing = answer.slice(end + 1).split(open);
  if (trailing.slice(1).some((text) => /^\s*(\{|```)/.test(text))) {
    return invalid(`The last ${open} block is not closed by ${close}.`);
  }
  const pieces = answer.slice(0, Math.max(0, end)).split(open).slice(1).slice(-QUOTED_TAGS);
  if (pieces.length === 0) return { ok: false, isMissing: true, problem: `The answer has no ${open} block.` };

  let syntaxError: string | undefined;
  for (let count = 1; count <= pieces.length; count += 1) {
    let json: unknown;
    try {
      json = JSON.parse(withoutFence(pieces.slice(-count).join(open)));
    } catch (error) {
      syntaxError ??= (error as SyntaxError).message;
      continue;
    }
    const parsed = schema.safeParse(json);
    if (parsed.success) return { ok: true, value: parsed.data };
    return invalid(`The ${open} block has the wrong shape: ${describeIssues(parsed.error)}.`);
  }
  return invalid(`The ${open} block is not JSON: ${syntaxError}.`);
}

/** The first few faults, each with the path to it: `findings.0.severity: Invalid option`. */
export function describeIssues({ issues }: z.ZodError): string {
  return issues
    .slice(0, LISTED_ISSUES)
    .map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message))
    .join('; ');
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
