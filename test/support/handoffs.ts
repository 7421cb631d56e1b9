import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventTypes } from './runs.ts';

export const start = (command: string, more = {}) => ({ tool: 'lmas_start', input: { command, ...more } });

/** OpenCode 2 refuses a summary without its headings. */
const SUMMARY = [
  'Objective',
  'Requirements',
  'Decisions',
  'Work State',
  'Next Move',
  'Relevant Files',
  'Important Context',
]
  .map((heading) => `## ${heading}\n- none`)
  .join('\n\n');

/** A script in which a prompt `do NAME` gets that reply, a compaction a summary, and anything else a plain answer. */
export function obeying(replies) {
  return (request) => {
    const reply = replies[/^do ([\w-]+)$/.exec(request.fresh.at(-1)?.text ?? '')?.[1] ?? ''];
    if (reply === undefined && request.text.includes('## Objective')) return SUMMARY;
    return typeof reply === 'function' ? reply() : reply;
  };
}

/** The model requests that brought a wake. */
export function wakesOf(project) {
  return project.requests.filter(({ fresh }) =>
    fresh.some(({ role, text }) => role === 'user' && text.includes('LMAS_COMPLETION_EVENT v1')),
  );
}

export function runsOf(project) {
  const store = join(project.dir, '.lmas/runs');
  const ids = existsSync(store) ? readdirSync(store).filter((name) => name.startsWith('lmas_')) : [];
  return ids.map((id) => ({ id, dir: join(store, id) }));
}

export function untilEvent(run, type: string) {
  return expect.poll(() => eventTypes(run.dir)).toContain(type);
}

export async function lastToolResult(session) {
  return (await session.messages()).flatMap(({ tools }) => tools).at(-1);
}

/** A session that has handed off the job that `do start` starts in its project. */
export async function sleepingSession(project, speaker = {}) {
  const session = await project.createSession();
  await session.prompt('do start', speaker);
  const { output } = await lastToolResult(session);
  const run = runsOf(project).find(({ id }) => output.includes(id));
  expect(run, output).toBeDefined();
  return { session, run };
}
