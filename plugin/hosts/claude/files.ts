import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { ifPresent } from '../../../runtime/errors.ts';
import { parseJson } from '../../../runtime/json.ts';
import { readText } from '../../../runtime/system/files.ts';

const Message = z.looseObject({ type: z.enum(['user', 'assistant']), uuid: z.string() });

export function configDir(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'));
}

/** Claude Code files a session under a name that it derives from the folder where the session began. */
export function transcriptPath(session: string): string | undefined {
  const projects = join(configDir(), 'projects');
  const folders = ifPresent(() => readdirSync(projects)) ?? [];
  return folders.map((folder) => join(projects, folder, `${session}.jsonl`)).find(existsSync);
}

/** The prompts, replies and tool results that Claude Code has stored. */
export function storedMessages(session: string): z.infer<typeof Message>[] {
  const path = transcriptPath(session);
  const lines = (path && readText(path)?.split('\n')) || [];
  return lines.flatMap((line) => parseJson(Message, line) ?? []);
}
