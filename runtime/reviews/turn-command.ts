import { readFileSync } from 'node:fs';
import * as z from 'zod';
import type { Turn } from '../../machines/review/events.ts';
import { parseJson } from '../json.ts';
import { writePrivate } from '../system/files.ts';
import { clip, oneLine } from '../text.ts';
import type { TurnRequest } from './agent.ts';
import { artifacts } from './artifacts.ts';
import { capture, type SpawnOptions } from './capture.ts';

const StreamEvent = z.looseObject({ type: z.string() });
export type StreamEvent = z.infer<typeof StreamEvent>;

export type TurnOutput = {
  exitCode: number;
  events: StreamEvent[];
  counts: Omit<NonNullable<Turn['events']>, 'errors'>;
  /** The end of its standard error, on one line. */
  stderrTail: string;
};

/** Runs an agent's command with the prompt as its whole input, and reads the JSON lines that it prints. */
export async function runTurnCommand(
  { dir, prompt }: TurnRequest,
  command: string[],
  { cwd, env }: SpawnOptions,
): Promise<TurnOutput> {
  const files = artifacts(dir);
  const { stdout, stderr } = files;
  for (const file of [stdout, stderr, files.transcript]) writePrivate(file, '');
  writePrivate(files.prompt, prompt);
  writePrivate(files.command, `${JSON.stringify({ argv: command, cwd }, null, 2)}\n`);
  const exitCode = await capture(command, { cwd, env, stdin: files.prompt, stdout, stderr });

  const lines = readFileSync(stdout, 'utf8').split('\n').filter(Boolean);
  const events = lines.flatMap((line) => parseJson(StreamEvent, line) ?? []);
  const types = new Map<string, number>();
  for (const { type } of events) types.set(type, (types.get(type) ?? 0) + 1);
  return {
    exitCode,
    events,
    counts: { types: Object.fromEntries(types), malformed: lines.length - events.length },
    stderrTail: clip(oneLine(readFileSync(stderr, 'utf8').trim().split('\n').slice(-3).join(' ')), 500),
  };
}
