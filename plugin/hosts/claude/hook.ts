import { json } from 'node:stream/consumers';
import type { Command } from 'commander';
import * as z from 'zod';
import { signalFile } from './pending-wakes.ts';
import { isAttended, isOneShot } from './process.ts';
import { closedSessionNotice, takeWakes } from './session-wakes.ts';

const HookInput = z.object({
  hook_event_name: z.string(),
  session_id: z.string(),
  cwd: z.string(),
  source: z.string().optional(),
});
type HookInput = z.infer<typeof HookInput>;

/** hooks/wake.sh turns it into the code that starts a turn. */
const WAKE_EXIT_CODE = 75;

export function register(program: Command): void {
  const hook = program.command('claude-hook', { hidden: true });
  hook.command('watch').action(async () => watch(HookInput.parse(await json(process.stdin))));
  hook.command('collect').action(async () => collect(HookInput.parse(await json(process.stdin))));
}

/** Has the session watch the signal file. Each change of folder resets what it watches, so this runs then too. */
async function watch({ hook_event_name: hookEventName, source, session_id: session, cwd }: HookInput): Promise<void> {
  const watchPaths = [signalFile()];
  const isOpening = source === 'startup' || source === 'resume';
  const notice = (isOpening && isAttended(process.env) && closedSessionNotice(session, cwd)) || undefined;
  // The one way into a one-shot session. The TUI starts no turn on it.
  const initialUserMessage = (isOpening && isOneShot(process.env) && (await takeWakes(session, cwd))) || undefined;
  const hookSpecificOutput = { hookEventName, watchPaths, initialUserMessage, additionalContext: notice };
  console.log(JSON.stringify({ hookSpecificOutput, systemMessage: notice }));
}

/** Runs in the background when a session starts, and when the signal file changes. */
async function collect({ session_id: session, cwd }: HookInput): Promise<void> {
  const prompt = isOneShot(process.env) ? '' : await takeWakes(session, cwd);
  if (prompt === '') return;
  console.error(prompt);
  process.exitCode = WAKE_EXIT_CODE;
}
