import { spawnSync } from 'node:child_process';

export type Row = { measure: string; value: string; target: string; met: boolean };

export function median(values: number[]) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export async function timed(action: () => unknown) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

/** The median time of each action, taken in turns so that a busy moment slows them all. `settle` runs untimed after each. */
export async function inTurns(actions: (() => unknown)[], rounds: number, settle: () => unknown = () => {}) {
  const times = actions.map((): number[] => []);
  for (let round = 0; round < rounds; round += 1) {
    for (const [index, action] of actions.entries()) {
      times[index].push(await timed(action));
      await settle();
    }
  }
  return times.map(median);
}

/** Runs Node to its end, and fails if it does. */
export function node(args: string[], options = {}) {
  const { status, stderr, stdout } = spawnSync(process.execPath, args, {
    encoding: 'utf8',
    maxBuffer: Infinity,
    ...options,
  });
  if (status !== 0) throw new Error(`node ${args.join(' ')} failed: ${stderr}`);
  return stdout;
}

export function atMost(measure: string, value: number, limit: number, unit: string): Row {
  const shown = value.toFixed(Math.abs(value) < 20 && !Number.isInteger(value) ? 1 : 0);
  return { measure, value: `${shown}${unit}`, target: `at most ${limit}${unit}`, met: value <= limit };
}
