import { realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createOpenCode } from '../../fixtures/hosts/opencode.ts';
import { verdict } from '../../fixtures/model/verdicts.ts';
import { commit } from '../runtime/git/project.ts';
import { atMost, inTurns, median, node } from './measure.ts';

const MOST_TIMES_NODE = 10;
const FILES = 1000;
const ROUNDS = 5;

/**
 * Our share of `lmas review plan` on the real OpenCode 2: the time until it starts OpenCode, plus the time from the
 * model's answer to its exit. That includes what OpenCode needs to end its turn, give its transcript and stop.
 */
export async function benchReview() {
  const host = await createOpenCode(2, { lmas: false });
  try {
    let answeredAt = 0;
    const project = host.project(() => {
      answeredAt = Date.now();
      return verdict('APPROVED');
    });
    const sources = Array.from({ length: FILES }, (_, n) => [`src/${n % 50}/${n}.ts`, `// ${n}\n`.repeat(500)]);
    commit(project.dir, { ...Object.fromEntries(sources), 'PLAN.md': 'A step of the plan.\n'.repeat(500) });
    const mark = markFirstCall(join(host.home.bin, 'opencode'));

    const ratios = [];
    for (let round = 0; round < ROUNDS; round += 1) {
      const [bareMs] = await inTurns([() => node(['-e', '0'], { env: host.home.env })], 5);
      rmSync(mark, { force: true });
      const startedAt = Date.now();
      const plan = await project.lmas(['review', 'plan']);
      if (plan.exitCode !== 0) throw new Error(`The round failed: ${plan.stdout}${plan.stderr}`);
      const [before, after] = [statSync(mark).mtimeMs - startedAt, Date.now() - answeredAt];
      if (process.env.DBG) console.log(bareMs, before, after, plan.durationMs);
      ratios.push((before + after) / bareMs);
    }
    const measure = 'review round: our own share in a repository of 1,000 files, against `node -e 0`';
    return [atMost(measure, median(ratios), MOST_TIMES_NODE, 'x')];
  } finally {
    await host.dispose();
  }
}

/** Wraps the program so that it creates the returned file, unless that exists. */
function markFirstCall(program) {
  const [real, mark] = [realpathSync(program), `${program}.called`];
  rmSync(program);
  writeFileSync(program, `#!/bin/sh\n[ -e '${mark}' ] || : >'${mark}'\nexec '${real}' "$@"\n`, { mode: 0o755 });
  return mark;
}
