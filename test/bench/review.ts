import { readFileSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createOpenCode } from '../../fixtures/hosts/opencode.ts';
import { verdict } from '../../fixtures/model/verdicts.ts';
import { commit } from '../runtime/git/project.ts';
import { atMost, inTurns, median, node } from './measure.ts';

const MOST_TIMES_NODE = 10;
const FILES = 1000;
const ROUNDS = 5;

/**
 * Our share of `lmas review plan` on the real OpenCode 2: the time before its first `opencode` process and after its
 * last. That misses what we do while its server runs, so an upper bound is shown too: it counts all the time from the
 * model's answer on, with what OpenCode needs to end its turn and stop.
 */
export async function benchReview() {
  const host = await createOpenCode(2, { lmas: false });
  try {
    let answeredAt = 0;
    let serverEnd;
    const project = host.project(() => {
      answeredAt = Date.now();
      serverEnd = timeOfExit(Number(readFileSync(calls.last, 'utf8')));
      return verdict('APPROVED');
    });
    const sources = Array.from({ length: FILES }, (_, n) => [`src/${n % 50}/${n}.ts`, `// ${n}\n`.repeat(500)]);
    commit(project.dir, { ...Object.fromEntries(sources), 'PLAN.md': 'A step of the plan.\n'.repeat(500) });
    const calls = noteCalls(join(host.home.bin, 'opencode'));

    const [shares, bounds] = [[], []];
    for (let round = 0; round < ROUNDS; round += 1) {
      const [bareMs] = await inTurns([() => node(['-e', '0'], { env: host.home.env })], 5);
      rmSync(calls.first, { force: true });
      const startedAt = Date.now();
      const plan = await project.lmas(['review', 'plan']);
      const endedAt = Date.now();
      if (plan.exitCode !== 0) throw new Error(`The round failed: ${plan.stdout}${plan.stderr}`);
      const before = statSync(calls.first).mtimeMs - startedAt;
      shares.push((before + endedAt - (await serverEnd)) / bareMs);
      bounds.push((before + endedAt - answeredAt) / bareMs);
    }
    const measure = 'review round: our own share in a repository of 1,000 files, against `node -e 0`';
    const row = atMost(measure, median(shares), MOST_TIMES_NODE, 'x');
    return [{ ...row, value: `${row.value} (upper bound: ${median(bounds).toFixed(1)}x)` }];
  } finally {
    await host.dispose();
  }
}

/** Wraps the program so that a call creates the file `first`, unless that exists, and writes its pid to `last`. */
function noteCalls(program) {
  const [real, first, last] = [realpathSync(program), `${program}.first`, `${program}.last`];
  const script = `#!/bin/sh\n[ -e '${first}' ] || : >'${first}'\necho $$ >'${last}'\nexec '${real}' "$@"\n`;
  rmSync(program);
  writeFileSync(program, script, { mode: 0o755 });
  return { first, last };
}

async function timeOfExit(pid) {
  try {
    while (process.kill(pid, 0)) await sleep(2);
  } catch {
    // It has exited.
  }
  return Date.now();
}
