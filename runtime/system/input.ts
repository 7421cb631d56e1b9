import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { ifPresent, LmasError } from '../errors.ts';
import { sha256 } from '../hash.ts';
import type { Document } from '../reviews/ports.ts';

export const LARGEST_INPUT_MB = 5;

type Expectations = { largestMb?: number; ifMissing?: string };

/** A text file that a person wrote. `name` is what a message calls it. */
export function readInput(path: string, name: string, expected: Expectations = {}): Document {
  const { largestMb = LARGEST_INPUT_MB, ifMissing = 'Check the name and the folder that you are in.' } = expected;
  const stats = ifPresent(() => statSync(path));
  if (!stats) throw new LmasError(`There is no file ${name}.`, ifMissing);
  if (!stats.isFile()) throw new LmasError(`${name} is not a regular file.`, 'Name a file.');
  if (stats.size > largestMb * 2 ** 20)
    throw new LmasError(`${name} is over the limit of ${largestMb} MB.`, 'Shorten or split it.');
  const bytes = readFileSync(path);
  if (!isUtf8(bytes) || bytes.includes(0)) throw new LmasError(`${name} is not UTF-8 text.`, 'Save it as UTF-8.');
  return { text: new TextDecoder().decode(bytes), hash: sha256(bytes) };
}
