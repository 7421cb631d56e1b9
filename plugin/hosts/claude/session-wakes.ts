import { existsSync } from 'node:fs';
import type { Receipt } from '../../../machines/handoff/owed.ts';
import { runDefinition } from '../../../machines/run/log.ts';
import { EventLog } from '../../../runtime/log/event-log.ts';
import type { Waker } from '../../../runtime/ports/wake.ts';
import { wakePrompt, wakeSummary } from '../../../runtime/runs/prompts.ts';
import { settleRun } from '../../../runtime/runs/settle.ts';
import { type RunLog, runStore } from '../../../runtime/runs/store.ts';
import { FifoToken } from '../../../runtime/system/process/liveness.ts';
import { findProject } from '../../../runtime/system/project.ts';
import { realWorld } from '../../../runtime/system/world.ts';
import { oneLine } from '../../../runtime/text.ts';
import { sessionCommand } from '../../render/session-commands.ts';
import { claimSending, isSent } from '../shared/send-once.ts';
import { announcedRuns, takeDown } from './pending-wakes.ts';
import { isAlive, livingProcess } from './process.ts';

/** A session that is never resumed must not be brought up for ever. */
const NOTICE_MS = 7 * 24 * 3_600_000;

/** Every wake that is due to this session, as one prompt. They count as sent, so the caller must pass it on. */
export async function takeWakes(session: string, cwd: string): Promise<string> {
  const thisProcess = livingProcess(process.env.CLAUDE_PID);
  const isOurs = ({ state: { created } }: RunLog): boolean =>
    created.handoff?.session === session ||
    (thisProcess !== undefined && created.handoff?.address?.process === thisProcess);

  const announced = announcedRuns().map((dir) => new EventLog(realWorld, runDefinition, dir));
  for (const log of announced) if (!isOwed(log)) takeDown(log.dir);
  // A job that was lost in a reboot had no watcher to announce it.
  const logs = [...announced, ...projectRuns(cwd)].filter((log) => isOwed(log) && isOurs(log));

  const taken: string[] = [];
  const take = (dir: string, text: string): void => {
    if (claimSending(dir)) taken.push(text);
    takeDown(dir);
  };
  const waker: Waker = {
    async send({ dir, text }): Promise<Receipt> {
      take(dir, text);
      return { is: 'unconfirmed' };
    },
  };
  const liveness = new FifoToken();
  const collect = async (log: RunLog): Promise<void> => {
    await settleRun(log, { sender: { liveness, adoptsOrphans: true, wakerFor: () => waker } });
    // The watcher that rang holds the claim in the log, and records the result when it sees the wake taken.
    if (log.state.handoff?.value === 'sending') take(log.dir, wakePrompt(log));
  };
  // One that fails stays owed, and must not cost the session those that are taken.
  await Promise.allSettled([...new Map(logs.map((log) => [log.dir, log])).values()].map(collect));
  liveness.withdraw();
  return taken.join('\n');
}

/** Tells of the wakes of closed sessions and leaves them there, since the user may be about to resume one. */
export function closedSessionNotice(session: string, cwd: string): string {
  return projectRuns(cwd)
    .filter((log) => isOwed(log) && isRecent(log) && !isSent(log.dir))
    .flatMap((log) => {
      const { handoff } = log.state.created;
      if (!handoff || handoff.session === session || isAlive(handoff.address?.process)) return [];
      const resume = sessionCommand('claude', handoff.session);
      return oneLine(`lmas: ${wakeSummary(log)} The session that started it goes on with \`${resume}\`.`);
    })
    .join('\n');
}

function projectRuns(cwd: string): RunLog[] {
  return existsSync(cwd) ? runStore(findProject(cwd)).unfinished() : [];
}

function isRecent({ state }: RunLog): boolean {
  return (state.run.context.ending?.endedAt ?? 0) > Date.now() - NOTICE_MS;
}

function isOwed(log: RunLog): boolean {
  if (!log.isReadable || log.readOnly) return false;
  return log.state.created.handoff?.adapter === 'claude' && log.state.handoff?.status === 'active';
}
