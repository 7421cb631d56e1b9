import { chmodSync, readFileSync, realpathSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createOpenCode } from '../../fixtures/hosts/opencode.ts';
import { verdict } from '../../fixtures/model/verdicts.ts';
import { commit } from '../runtime/git/project.ts';

const MOST_MS = 500;
const FILES = 1000;
const ROUNDS = 5;

/**
 * The wall time of `lmas review plan` on the real OpenCode 2, less the time in which an `opencode` process lived: the
 * median of a review's five rounds. The search tool starts within that time, beside the host, and is timed by itself.
 */
export async function benchReview() {
  const host = await createOpenCode(2, { lmas: false });
  try {
    const project = host.project(() => verdict('APPROVED'));
    const sources = Array.from({ length: FILES }, (_, n) => [`src/${n % 50}/${n}.ts`, `// ${n}\n`.repeat(500)]);
    commit(project.dir, { ...Object.fromEntries(sources), 'PLAN.md': 'A step of the plan.\n'.repeat(500) });
    const spans = timeEveryCall(join(host.home.bin, 'opencode'));

    const shares = [];
    for (let round = 0; round < ROUNDS; round += 1) {
      writeFileSync(spans, '');
      const plan = await project.lmas(['review', 'plan']);
      if (plan.exitCode !== 0) throw new Error(`The round failed: ${plan.stdout}${plan.stderr}`);
      const search = await project.lmas(['review', 'search', project.dir, project.dir]);
      const hostMs = readFileSync(spans, 'utf8')
        .split('\n')
        .reduce((sum, seconds) => sum + Number(seconds) * 1000, 0);
      shares.push({ ours: plan.durationMs - hostMs, hostMs, searchMs: search.durationMs });
    }
    const { ours, hostMs, searchMs } = shares.sort((a, b) => a.ours - b.ours)[Math.floor(ROUNDS / 2)];
    return [
      {
        measure: 'review round: our own share, in a repository of 1,000 files',
        value: `${Math.round(ours)} ms (OpenCode: ${Math.round(hostMs)} ms, with ${Math.round(searchMs)} ms for our search tool)`,
        target: `under ${MOST_MS} ms`,
        met: ours < MOST_MS,
      },
    ];
  } finally {
    await host.dispose();
  }
}

/** Wraps the program so that each call appends its seconds to the returned file. */
function timeEveryCall(program) {
  const [real, spans] = [realpathSync(program), `${program}.spans`];
  const script = `#!/bin/bash\nTIMEFORMAT=%R\n{ time '${real}' "$@" 2>&3; } 3>&2 2>>'${spans}'\n`;
  writeFileSync(`${program}.new`, script);
  chmodSync(`${program}.new`, 0o755);
  renameSync(`${program}.new`, program);
  return spans;
}
