import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode, LmasError } from '../errors.ts';
import { writePrivate } from './files.ts';

/** Creates an owner-only folder that git ignores. One that already holds files is the user's, and is left as it is. */
export function createStateFolder(dir: string): void {
  try {
    const isOurs = mkdirSync(dir, { recursive: true, mode: 0o700 }) || dir.endsWith('/.lmas');
    if (isOurs && !existsSync(join(dir, '.gitignore'))) writePrivate(join(dir, '.gitignore'), '*\n');
  } catch (error) {
    const code = errorCode(error) ?? '';
    if (!['EACCES', 'EPERM', 'EROFS', 'EEXIST', 'ENOTDIR'].includes(code)) throw error;
    throw new LmasError(`Cannot make the folder ${dir} (${code}).`, 'Set LMAS_STATE_DIR to one that you can write to.');
  }
}
