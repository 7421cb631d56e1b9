import { existsSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import type { Command } from 'commander';
import * as z from 'zod';
import type { Receipt } from '../../machines/handoff/owed.ts';
import { runChart } from '../../machines/run/chart.ts';
import type { Waker } from '../../runtime/host.ts';
import { EventLog } from '../../runtime/log/event-log.ts';
import { findProject } from '../../runtime/log/project.ts';
import { Presence } from '../../runtime/process/presence.ts';
import { wakePrompt, wakeSummary } from '../../runtime/runs/prompts.ts';
import { settleRun } from '../../runtime/runs/settle.ts';
import { type RunLog, runShelf } from '../../runtime/runs/shelf.ts';
import { oneLine } from '../../runtime/text.ts';
import { claimSending, isSent } from '../send-once.ts';
import { isAlive, livingProcess } from './adapter.ts';
import { announcedRuns, bellPath, takeDown } from './noticeboard.ts';

const HookInput = z.object({
  hook_event_name: z.string(),
  session_id: z.string(),
  cwd: z.string(),
  source: z.string().optional(),
});
type HookInput = z.infer<typeof HookInput>;

/** hooks/wake.sh turns it into the code that starts a turn. */
const WAKE_EXIT_CODE = 75;

/** A session that is never resumed must not be brought up for ever. */
const NOTICE_MS = 7 * 24 * 3_600_000;

export function register(program: Command): void {
  const hook = program.command('claude-hook', { hidden: true });
  hook.command('watch').action(async () => watch(HookInput.parse(await json(process.stdin))));
  hook.command('collect').action(async () => collect(HookInput.parse(await json(process.stdin))));
}

/** Has the session watch the bell. Each change of folder resets what it watches, so this runs then too. */
function watch({ hook_event_name: hookEventName, source, session_id: session, cwd }: HookInput): void {
  const notice = source === 'startup' || source === 'resume' ? closedSessionNotice(cwd, session) : '';
  const hookSpecificOutput = { hookEventName, watchPaths: [bellPath()], ...(notice && { additionalContext: notice }) };
  console.log(JSON.stringify({ hookSpecificOutput, ...(notice && { systemMessage: notice }) }));
}

/** A session is told of a closed one's wakes and leaves them there, since the user may be about to resume it. */
function closedSessionNotice(cwd: string, session: string): string {
  if (process.env.CLAUDE_CODE_SESSION_ATTENDED === '0') return '';
  return projectRuns(cwd)
    .filter((log) => isOwed(log) && isRecent(log) && !isSent(log.dir))
    .filter(
      ({ state: { created } }) => created.handoff?.session !== session && !isAlive(created.handoff?.address?.process),
    )
    .map((log) => {
      const resume = `claude --resume ${log.state.created.handoff?.session}`;
      return oneLine(`lmas: ${wakeSummary(log)} The session that started it goes on with \`${resume}\`.`);
    })
    .join('\n');
}

/** Hands this session every wake that is due to it, in one turn. */
async function collect({ session_id: session, cwd }: HookInput): Promise<void> {
  const thisProcess = livingProcess(process.env.CLAUDE_PID);
  const isOurs = ({ state: { created } }: RunLog): boolean =>
    created.handoff?.session === session ||
    (thisProcess !== undefined && created.handoff?.address?.process === thisProcess);

  const announced = announcedRuns().map((dir) => new EventLog(runChart, dir));
  for (const log of announced) if (!isOwed(log)) takeDown(log.dir);
  // A job that was lost in a reboot had no watcher to announce it.
  const logs = [...announced, ...projectRuns(cwd)].filter((log) => isOwed(log) && isOurs(log));

  const presence = new Presence();
  const takeWake = (dir: string, text: string): void => {
    if (!claimSending(dir)) return;
    console.error(text);
    process.exitCode = WAKE_EXIT_CODE;
    takeDown(dir);
  };
  const waker: Waker = {
    async send({ dir, text }): Promise<Receipt> {
      takeWake(dir, text);
      return { is: 'unconfirmed' };
    },
  };
  try {
    for (const log of logs) {
      // A failure must not cost the session a wake that is taken already. This one stays owed.
      await settleRun(log, { courier: { presence, picksUp: true, wakerFor: () => waker } }).catch(() => {});
      // The watcher that rang holds the claim in the log, and records the result when it sees the wake taken.
      if (log.state.handoff?.value === 'sending') takeWake(log.dir, wakePrompt(log));
    }
  } finally {
    presence.withdraw();
  }
}

function projectRuns(cwd: string): RunLog[] {
  return existsSync(cwd) ? runShelf(findProject(cwd)).unfinished() : [];
}

function isRecent({ state }: RunLog): boolean {
  return (state.run.context.ending?.endedAt ?? 0) > Date.now() - NOTICE_MS;
}

function isOwed(log: RunLog): boolean {
  if (!log.isReadable || log.inert) return false;
  return log.state.created.handoff?.adapter === 'claude' && log.state.handoff?.status === 'active';
}
