import { existsSync, readdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { ifPresent } from '../../../runtime/errors.ts';
import { parseJson } from '../../../runtime/json.ts';
import { readText } from '../../../runtime/system/files.ts';
import { placeholdersIn } from '../../../runtime/system/placeholders.ts';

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

/** A kill leaves the sandbox's placeholders, and they would count as the session's work. */
export function removePlaceholders(folder: string, since: number): void {
  for (const name of placeholdersIn(folder, since)) rmSync(join(folder, name));
}
