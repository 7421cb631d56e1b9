import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { endProcessesUnder } from '../../fixtures/leftovers.ts';

// Each test file gets its own home and temporary folder, and none of the developer's settings, keys or sessions.
const systemTmp = tmpdir();
const scratch = realpathSync(mkdtempSync(join(systemTmp, 'lmas-')));
const KEPT = /^(PATH|LANG|CI|NODE_ENV|VITEST.*|TEST_.*)$/;
for (const name of Object.keys(process.env)) if (!KEPT.test(name)) delete process.env[name];
process.env.TMPDIR = scratch;
process.env.HOME = mkdtempSync(join(scratch, 'home-'));

afterAll(async () => {
  // The next file may run in this process.
  process.env.TMPDIR = systemTmp;
  await endProcessesUnder(scratch);
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});
