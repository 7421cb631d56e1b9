import { existsSync, readFileSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { MAX_BYTES } from './limits.ts';
import { quoted } from './problem.ts';

const CITATION = /\((?<file>(?:[^()]|\([^()]*\))+?):(?<first>\d+)(?:[-–](?<last>\d+))?\)\.?$/;

/** A citation is at the end of its constraint, and the search for it must not grow with the rest. */
const LONGEST_CITATION = 300;

/** What is wrong with the `(file:3-9)` that ends a constraint. It shows that the lines exist, not what they say. */
export function citationFault(constraint: string, root: string, sourcePath: string): string | undefined {
  const { file, first, last = first } = CITATION.exec(constraint.slice(-LONGEST_CITATION))?.groups ?? {};
  const subject = `The constraint ${quoted(constraint)}`;
  if (!file) return `${subject} does not end with one citation such as (README.md:3-9). Add it, or drop the rule.`;
  const path = resolve(root, file);
  const lines = path === sourcePath || !relative(root, path).startsWith('../') ? countLines(path) : undefined;
  if (lines === undefined) return `${subject} cites ${quoted(file)}, which is no text file of this repository.`;
  if (Number(first) >= 1 && Number(first) <= Number(last) && Number(last) <= lines) return undefined;
  return `${subject} cites lines ${first}-${last} of ${quoted(file)}, which has lines 1-${lines}.`;
}

function countLines(path: string): number | undefined {
  const stats = existsSync(path) ? statSync(path) : undefined;
  if (!stats?.isFile() || stats.size > MAX_BYTES) return undefined;
  return readFileSync(path, 'utf8').replace(/\n$/, '').split('\n').length;
}
