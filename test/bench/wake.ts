import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createOpenCode } from '../../fixtures/hosts/opencode.ts';
import { until } from '../../fixtures/until.ts';
import { atMost, median } from './measure.ts';

const ROUNDS = 11;
/** Lets the host finish what it does after a turn, so that each measurement starts on an idle machine. */
const REST_MS = 1500;

export async function benchWake() {
  const rows = [];
  for (const version of [1, 2] as const) {
    const without = await firstRequest(version, false);
    const { request, delay, keepsPrefix } = await wakes(version);
    rows.push(
      atMost(`OpenCode ${version}: job's exit to the model's request, beyond a direct prompt`, delay, 50, ' ms'),
      atMost(`OpenCode ${version}: added to every model request`, size(request) - size(without), 1200, ' bytes'),
      {
        measure: `OpenCode ${version}: system prompt and tools while waiting`,
        value: keepsPrefix ? 'unchanged' : 'changed',
        target: 'unchanged',
        met: keepsPrefix,
      },
    );
  }
  return rows;
}

const size = ({ body }) => Buffer.byteLength(JSON.stringify(body));

async function firstRequest(version, lmas) {
  const host = await createOpenCode(version, { lmas });
  try {
    await host.start();
    const project = host.project();
    await (await project.createSession()).prompt('Hello');
    return project.requests[0];
  } finally {
    await host.dispose();
  }
}

async function wakes(version) {
  const host = await createOpenCode(version);
  try {
    await host.start();
    let arrivedAt = 0;
    const project = host.project(({ text }) => {
      arrivedAt = performance.now();
      // Reading a FIFO ends the job the moment that it is written to.
      return text.endsWith('Start') ? { tool: 'lmas_start', input: { command: 'read line < gate' } } : 'Done.';
    });
    execFileSync('mkfifo', [join(project.dir, 'gate')]);
    const session = await project.createSession();
    await session.prompt('Hello');

    const toRequest = async (cause: () => unknown) => {
      await sleep(REST_MS);
      const start = performance.now();
      await cause();
      await until('the request', () => arrivedAt > start);
      await session.idle();
      return arrivedAt - start;
    };
    const [direct, woken] = [[], []];
    for (let round = 0; round < ROUNDS; round += 1) {
      await session.prompt('Start');
      direct.push(await toRequest(() => session.send('Hello')));
      woken.push(await toRequest(() => writeFileSync(join(project.dir, 'gate'), '\n')));
    }
    const prefixes = new Set(project.requests.map(({ system, body }) => system + JSON.stringify(body.tools)));
    return { request: project.requests[0], delay: median(woken) - median(direct), keepsPrefix: prefixes.size === 1 };
  } finally {
    await host.dispose();
  }
}
