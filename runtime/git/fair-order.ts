import { pace } from './pace.ts';
import { foldersAbove } from './paths.ts';

/**
 * The order in which to give files room that may not hold them all. Each folder splits its part of the room evenly among
 * its entries. The files that fit their part come first, and then the rest, smallest first. So neither one large file nor
 * a folder of many small ones can crowd out the others.
 */
export async function fairOrder<File extends { path: string; size: number }>(
  files: File[],
  room: number,
): Promise<File[]> {
  const entries = new Map<string, number>();
  for (const { path } of files) {
    await pace();
    for (const folder of ['', ...foldersAbove(path)].reverse()) {
      const count = entries.get(folder) ?? 0;
      entries.set(folder, count + 1);
      if (count > 0) break;
    }
  }
  const fitting: File[] = [];
  const rest: File[] = [];
  for (const file of files) {
    await pace();
    const part = ['', ...foldersAbove(file.path)].reduce((left, folder) => left / (entries.get(folder) ?? 1), room);
    (file.size <= part ? fitting : rest).push(file);
  }
  return [fitting, rest].flatMap((group) => group.sort((a, b) => a.size - b.size));
}
