import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readAsset } from '../package.ts';
import { readInput } from '../system/input.ts';
import { checkTemplate } from '../template.ts';

const NAMES = [
  'continuation',
  'executor-notes',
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
  const shipped = shippedTemplates();
  const path = join(root, '.todolist-loop/templates/continuation.md');
  const continuation = readTyped(path);
  if (continuation === undefined) return shipped;
  checkTemplate(continuation, path);
  return { ...shipped, continuation };
}

/** The templates of format 1 have no words for what a node can be told today. Only the project's own one is kept. */
export function upgradedTemplates(frozen: Record<string, string>): Record<string, string> | undefined {
  return NAMES.every((name) => name in frozen)
    ? undefined
    : { ...shippedTemplates(), continuation: frozen.continuation ?? '' };
}

export function readGuidance(root: string): string | undefined {
  return readTyped(join(root, 'SKILL.md')) ?? readTyped(join(root, '.todolist-loop/SKILL.md'));
}

function shippedTemplates(): Record<string, string> {
  return Object.fromEntries(NAMES.map((name) => [name, readAsset(`runtime/loops/templates/${name}.mustache`)]));
}

/** An empty file counts as none. */
function readTyped(path: string): string | undefined {
  return (existsSync(path) && readInput(path, path).text.trim().replaceAll('\r\n', '\n')) || undefined;
}
