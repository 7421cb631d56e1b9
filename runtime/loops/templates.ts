import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readAsset } from '../package.ts';
import { readInput } from '../system/input.ts';
import { checkTemplate } from '../template.ts';

const NAMES = [
  'continuation',
  'executor-rules',
  'review-brief',
  'light-review',
  'deep-review',
  'root-cause',
  'follow-up',
] as const;
export type TemplateName = (typeof NAMES)[number];

/** The prompt templates that a new loop freezes. The project may replace the executor's. */
export function readTemplates(root: string): Record<string, string> {
  const shipped = Object.fromEntries(
    NAMES.map((name) => [name, readAsset(`runtime/loops/templates/${name}.mustache`)]),
  );
  const path = join(root, '.todolist-loop/templates/continuation.md');
  const continuation = readTyped(path);
  if (continuation === undefined) return shipped;
  checkTemplate(continuation, path);
  return { ...shipped, continuation };
}

export function readGuidance(root: string): string | undefined {
  return readTyped(join(root, 'SKILL.md')) ?? readTyped(join(root, '.todolist-loop/SKILL.md'));
}

/** An empty file counts as none. */
function readTyped(path: string): string | undefined {
  return (existsSync(path) && readInput(path, path).text.trim().replaceAll('\r\n', '\n')) || undefined;
}
