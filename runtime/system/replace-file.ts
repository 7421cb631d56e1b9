import { writeFileSync } from 'node:fs';
import writeFileAtomic from 'write-file-atomic';

/** Replaces a file whole, or throws and leaves it. It follows a symlink, and keeps the old mode unless given one. */
export function replaceFile(
  path: string,
  content: string | Uint8Array,
  options: { mode?: number; fsync?: boolean } = {},
): void {
  // write-file-atomic takes a short write for success, so on a full disk it would put half a file in place.
  writeFileAtomic.sync(path, '', { ...options, tmpfileCreated: (temporary) => writeFileSync(temporary, content) });
}
