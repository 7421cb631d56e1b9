import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { packagePath } from '../../runtime/package.ts';

export const BIN = packagePath('plugin/cli/bin.cjs');

/** Removed with everything else when the test file ends. */
export function tempFolder(prefix = 'folder-') {
  return mkdtempSync(join(tmpdir(), prefix));
}

export function gitProject() {
  const dir = tempFolder('project-');
  execFileSync('git', ['init', '--quiet', '--initial-branch=main', dir]);
  return dir;
}

/** Runs the real CLI in `cwd`. A non-zero exit is a result, not an exception. */
export function lmas(cwd: string, args: string[], options = {}) {
  return execa(process.execPath, [BIN, ...args], { cwd, reject: false, stdin: 'ignore', ...options });
}
