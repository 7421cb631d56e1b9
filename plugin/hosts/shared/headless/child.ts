import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { parseJson } from '../../../../runtime/json.ts';
import { signalAll } from '../../../../runtime/system/process/table.ts';
import { clip, oneLine } from '../../../../runtime/text.ts';

const GRACE_MS = 2000;
/** A process that the program left behind can hold its output open for good. */
const DRAIN_MS = 200;
const STDERR_KEPT = 4000;
const SIGNALLED = 128;

/** `reason` holds the program's last words, for a person. */
export type Exit = { wasKilled: boolean; reason: string };

/** An agent's program, which speaks JSON lines on its standard streams, and ends when this process does. */
export class Child {
  readonly exited: Promise<Exit>;
  readonly #process: ChildProcessWithoutNullStreams;
  #stderr = '';

  constructor(command: string[], cwd: string, env: NodeJS.ProcessEnv, onMessage: (message: unknown) => void) {
    const [file = '', ...args] = command;
    // In a group of its own, so that a terminal's Ctrl-C reaches only lmas, which records the stop first.
    const child = spawn(file, args, { cwd, env: { ...env, PWD: cwd }, detached: true });
    const release = child.pid === undefined ? undefined : endGroupWithUs(child.pid);
    this.#process = child;
    // Writing to a program that has ended fails, and `exited` reports that end.
    child.stdin.on('error', () => {});
    child.stderr.on('data', (chunk) => {
      this.#stderr = `${this.#stderr}${chunk}`.slice(-STDERR_KEPT);
    });
    createInterface({ input: child.stdout }).on('line', (line) => {
      // Claude Code has been seen to write one event into the middle of another.
      const message = parseJson(z.unknown(), line);
      if (message) onMessage(message);
    });
    const drained = new Promise((resolve) => child.once('close', resolve));
    this.exited = new Promise((resolve) => {
      child.once('error', (error) => resolve({ wasKilled: false, reason: `${error.message}, in ${cwd}` }));
      child.once('exit', async (code, signal) => {
        release?.();
        await within(DRAIN_MS, drained);
        child.stdout.destroy();
        child.stderr.destroy();
        const words = clip(oneLine(this.#stderr.trim().split('\n').slice(-3).join(' ')), 400);
        resolve({
          wasKilled: (code ?? Infinity) > SIGNALLED,
          reason: `it exited with ${code ?? signal}. ${words}`.trim(),
        });
      });
    });
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  send(message: object): void {
    this.#process.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** Both programs exit at the end of their input, as a rule. */
  async stop(): Promise<void> {
    this.#process.stdin.end();
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      if ((await within(GRACE_MS, this.exited)) || this.pid === undefined) return;
      signalAll([-this.pid], signal);
    }
    await this.exited;
  }
}

/** The promise's value, or undefined if it takes longer. */
export async function within<T>(ms: number, promise: PromiseLike<T>): Promise<T | undefined> {
  const timer = new AbortController();
  try {
    return await Promise.race([promise, sleep(ms, undefined, { signal: timer.signal })]);
  } finally {
    timer.abort();
  }
}

/**
 * Claude Code would finish its turn after a `kill -9` of lmas, with no budget and nobody to ask. So a shell waits for
 * the end of a pipe that only this process holds, and then ends the group. The result does that at once.
 */
function endGroupWithUs(group: number): () => void {
  const script = 'read -r _; kill -TERM "-$1"';
  const shell = spawn('/bin/sh', ['-c', script, 'lmas', String(group)], {
    cwd: '/',
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  shell.on('error', () => {});
  return () => shell.stdin.destroy();
}
