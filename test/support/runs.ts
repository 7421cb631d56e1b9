import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterEach, expect, onTestFinished } from 'vitest';
import { endProcessesUnder } from '../../fixtures/leftovers.ts';
import { settleRun } from '../../runtime/runs/settle.ts';
import { runStore } from '../../runtime/runs/store.ts';
import { awaitRun } from '../../runtime/runs/wait.ts';
import { listProcesses } from '../../runtime/system/process/table.ts';
import { findProject } from '../../runtime/system/project.ts';
import { lmas } from './cli.ts';

/** A shell loop that ends when `release` is called on its working folder. */
export const HOLD = 'while [ ! -e released ]; do sleep 0.05; done';

/** Ends what each test left running. A job that holds starts twenty processes a second until the file ends. */
export function endJobsAfterEach() {
  afterEach(() => endProcessesUnder(tmpdir()));
}

export function release(dir: string) {
  writeFileSync(join(dir, 'released'), '');
}

/** The fields of a `LMAS_* v1` record, and its first line as `header`. */
export function parseRecord(record: string): Record<string, string> {
  const [header, ...lines] = record.replace(/\n$/, '').split('\n');
  const fields = lines.map((line) => /^(\w+): (.*)$/.exec(line)).filter((field) => field !== null);
  return { header, ...Object.fromEntries(fields.map(([, key, value]) => [key, value])) };
}

export async function record(cwd: string, args: string[], options = {}) {
  const { stdout, stderr, exitCode } = await lmas(cwd, args, { stripFinalNewline: false, ...options });
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: '' });
  return parseRecord(stdout);
}

/** Starts a shell script with the real CLI. */
export async function startScript(cwd: string, script: string, flags: string[] = [], options = {}) {
  const handoff = await record(cwd, ['start', ...flags, '--', 'sh', '-c', script], options);
  return { id: handoff.run_id, dir: join(handoff.stdout, '..'), shim: Number(handoff.pid_or_job_id), handoff };
}

export function read(...path: string[]) {
  return readFileSync(join(...path), 'utf8');
}

export function untilExists(...path: string[]) {
  return expect.poll(() => existsSync(join(...path)), { message: `${join(...path)} exists` }).toBe(true);
}

export function eventsOf(dir: string) {
  const records = read(dir, 'events.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  return records.filter((entry, index) => records.findIndex(({ seq }) => seq === entry.seq) === index);
}

export function eventTypes(dir: string) {
  return eventsOf(dir).map(({ type }) => type);
}

export function isAlive(pid: number) {
  return listProcesses().some((entry) => entry.pid === pid);
}

/** Resolves once the run's shim and watchers have all exited. */
export function untilUnwatched(dir: string) {
  const count = () => listProcesses().filter((entry) => entry.command().includes(dir)).length;
  // Each look reads every process on the machine.
  return expect.poll(count, { interval: 75 }).toBe(0);
}

/** A webhook on loopback that lasts for the current test. */
export async function webhook(status = 200) {
  const posts = [];
  const server = createServer(async (request, response) => {
    posts.push({ url: request.url, headers: request.headers, body: await text(request) });
    response.writeHead(status).end();
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', () => resolve(undefined)));
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, posts };
}

/** A session of an OpenCode that is not running, so the wake stays owed. */
export const SLEEPER = { LMAS_OPENCODE_SESSION_ID: 'ses_1', LMAS_OPENCODE_MAJOR: '1' };

/** Does what a host does on opening the project, and returns the wakes that it would send. */
export async function wakesOnReopening(project: string) {
  const log = runStore(findProject(project)).unfinished()[0];
  await awaitRun(log);
  await untilUnwatched(log.dir);
  const wakes = [];
  const waker = { send: async ({ text }) => wakes.push(/^status: (.*)/m.exec(text)[1]) && { is: 'answered' } };
  const sender = { liveness: log.world.jobs.newToken(), adoptsOrphans: true, wakerFor: () => waker };
  await settleRun(log, { sender });
  await settleRun(log, { sender });
  await untilUnwatched(log.dir);
  return { log, wakes };
}
