import { dirname } from 'node:path';
import { pace } from './pace.ts';

/**
 * The order in which to copy files when `room` bytes may not hold them all. Each folder splits its share of the bytes
 * evenly among its entries. The files that fit their share come first, and then the rest, smallest first. So neither one
 * large file nor a folder of many small ones can use up the space of the others.
 */
export async function fairOrder<File extends { path: string; size: number }>(
  files: File[],
  room: number,
): Promise<File[]> {
  const entries = new Map<string, number>();
  const count = (folder: string): void => {
    const earlier = entries.get(folder) ?? 0;
    entries.set(folder, earlier + 1);
    if (earlier === 0 && folder !== '.') count(dirname(folder));
  };
  const partOf = (path: string): number =>
    path === '.' ? room : partOf(dirname(path)) / (entries.get(dirname(path)) ?? 1);
  for (const { path } of files) {
    await pace();
    count(dirname(path));
  }
  const fitting: File[] = [];
  const rest: File[] = [];
  for (const file of files) {
    await pace();
    (file.size <= partOf(file.path) ? fitting : rest).push(file);
  }
  return [fitting, rest].flatMap((group) => group.sort((a, b) => a.size - b.size));
}
