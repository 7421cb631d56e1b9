import { join } from 'node:path';
import * as z from 'zod';
import { Usage } from '../../../../machines/node/events.ts';
import { LmasError } from '../../../../runtime/errors.ts';
import { parseJson } from '../../../../runtime/json.ts';
import type { Project } from '../../../../runtime/ports/project.ts';

// Claude Code and Codex keep a session's conversation, but neither its rights nor how each turn ended. lmas keeps those.

const TurnEnd = z.union([
  z.object({
    is: z.literal('answered'),
    texts: z.array(z.string()),
    models: z.array(z.string()),
    isCutOff: z.boolean().optional(),
  }),
  z.object({ is: z.enum(['aborted', 'cut']) }),
  z.object({
    is: z.literal('failed'),
    cause: z.enum(['outage', 'overflow', 'error']),
    message: z.string(),
    retryAt: z.number().optional(),
  }),
]);
export type TurnEnd = z.infer<typeof TurnEnd>;

const SessionRecord = z.object({
  spec: z.object({
    folder: z.string(),
    title: z.string(),
    model: z.object({ model: z.string().optional(), variant: z.string().optional() }),
    access: z.enum(['write', 'read']),
    isConfined: z.boolean().optional(),
    alsoRead: z.string().optional(),
  }),
  /** In the environment of every process of the session. */
  tag: z.string(),
  /** How its program was last started, and the file in which that keeps the conversation. */
  launch: z.object({
    executable: z.string(),
    version: z.string().optional(),
    argv: z.array(z.string()),
    config: z.looseObject({}),
    file: z.string().optional(),
    /** The globs of what the user's rules keep from a reader. */
    denied: z.array(z.string()).optional(),
  }),
  usage: Usage,
  /** The requests that the user answered with "always". */
  allowed: z.array(z.string()),
  /** The turns that were sent, by number. One with no end is running, or its driver died. */
  turns: z.record(z.string(), z.object({ sentAt: z.number(), end: TurnEnd.optional() })),
  /** The prompts since a model last replied. A program that is stopped early may not have stored its prompt. */
  unconfirmed: z.array(z.object({ id: z.string(), text: z.string() })),
  /** Whether a model has replied in it. */
  hasHistory: z.boolean(),
});
export type SessionRecord = z.infer<typeof SessionRecord>;
export type Launch = SessionRecord['launch'];

export function findRecord(project: Project, session: string): SessionRecord | undefined {
  return parseJson(SessionRecord, project.world.store.read(recordPath(project, session))?.toString());
}

export function readRecord(project: Project, session: string): SessionRecord {
  const record = findRecord(project, session);
  if (record) return record;
  throw new LmasError(`${recordPath(project, session)} is gone or damaged.`, 'Start the work in a new session.');
}

export function saveRecord(project: Project, session: string, record: SessionRecord): void {
  const { store } = project.world;
  if (!store.exists(recordsDir(project))) {
    store.makeStateFolder(project.stateDir);
    store.makeFolder(recordsDir(project));
  }
  store.write(recordPath(project, session), JSON.stringify(record), { durable: true });
}

function recordPath(project: Project, session: string): string {
  return join(recordsDir(project), `${encodeURIComponent(session)}.json`);
}

function recordsDir({ stateDir }: Project): string {
  return join(stateDir, 'sessions');
}
