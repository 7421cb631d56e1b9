import { InvalidArgumentError } from 'commander';
import type * as z from 'zod';

/** Prints a command's result: `data` under `--json`, otherwise the text. */
export function report(options: { json?: boolean }, data: unknown, text: () => string): void {
  console.log(options.json ? JSON.stringify(data, null, 2) : text().trimEnd());
}

/** The width to draw for. A pipe has none, and gets whole lines. */
export function terminalWidth(): number {
  return process.stdout.isTTY ? process.stdout.columns || 80 : Infinity;
}

/** A commander value parser that validates with `schema`. */
export function parsedBy<T>(schema: z.ZodType<T>): (value: string) => T {
  return (value: string): T => {
    const parsed = schema.safeParse(value);
    if (parsed.success) return parsed.data;
    throw new InvalidArgumentError(parsed.error.issues[0]?.message ?? '');
  };
}
