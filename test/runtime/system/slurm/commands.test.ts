import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { squeue } from '../../../../runtime/system/slurm/commands.ts';
import { tempFolder } from '../../../support/cli.ts';

test("squeue's exit code is read as a wait status, and as CODE:SIGNAL, which Slurm prints since 23.02", async () => {
  const bin = tempFolder();
  const rows = ['768', '3:0', '9', '0:9'].map(
    (status) => `7\x1fN/A\x1fFAILED\x1fNone\x1f${status}\x1f0\x1f1\x1fp\x1f/s\x1e`,
  );
  writeFileSync(join(bin, 'squeue'), `#!/bin/sh\necho '${rows.join('\n')}'\n`, { mode: 0o755 });
  expect((await squeue({ bin })).rows.map(({ task }) => task.exitCode)).toEqual([3, 3, 137, 137]);
});
