import { dirname } from 'node:path';
import type { WakeAction } from '../../machines/handoff/owed.ts';
import type { Effect } from '../../machines/log-definition.ts';
import type { RunLogEvent, RunState } from '../../machines/run/log.ts';
import { type JobAction, needsClock } from '../../machines/run/owed.ts';
import { ifPossible, isDiskFull } from '../errors.ts';
import { reconcile } from '../log/reconcile.ts';
import type { WakeSender } from '../ports/wake.ts';
import { isWakeUnattended, owedDelivery, performDelivery } from './deliver.ts';
import { runPaths } from './paths.ts';
import { resumePrompt } from './prompts.ts';
import { isPublished, publishRun } from './publish.ts';
import { type RunLog, runStoreAt } from './store.ts';
import { forgetWebhook, postWebhook, savedWebhook } from './webhook.ts';

type Action = JobAction | WakeAction | { do: 'publish' } | { do: 'notify' };

export type SettleOptions = {
  sender?: WakeSender;
  /** The watcher does the slow work itself. Any other process starts one for it. */
  isWatcher?: boolean;
  /** What the caller wants done besides, if the state allows it. */
  wanted?(state: RunState): Effect<RunLogEvent, JobAction>[];
};

/** Brings a run's log up to date with its job, and does what is owed. Any process may call it at any time. */
export async function settleRun(log: RunLog, { sender, isWatcher = false, wanted }: SettleOptions = {}): Promise<void> {
  if (!log.refresh().isReadable || log.readOnly) return;
  const launcher = await log.world.jobs.launcher(log.state.created);
  // Read now: once the notice is claimed, any process may delete it.
  const webhook = isWatcher ? savedWebhook(log) : undefined;

  const reconciling = reconcile(log, {
    owed: (state): Effect<RunLogEvent, Action>[] => [
      ...(state.run.status === 'done' ? [] : launcher.owed(log)),
      ...(wanted?.(state) ?? []),
      ...(isPublished(log) ? [] : [{ do: 'publish' } as const]),
      ...(sender ? owedDelivery(log, sender) : []),
      ...(isWatcher && isNoticeDue(state) ? [{ do: 'notify', intent: { type: 'notice.sending' } } as const] : []),
    ],
    perform: async (action: Action): Promise<RunLogEvent | undefined> => {
      switch (action.do) {
        case 'terminate':
        case 'kill':
        case 'stopLeftovers':
          return launcher.perform?.(log, action);
        case 'publish':
          return void ifPossible(() => publishRun(log));
        case 'wake':
        case 'confirm':
          return sender && performDelivery(log, sender, action);
        case 'notify':
          return void (webhook && (await postWebhook(log, webhook, resumePrompt(log))));
      }
    },
  });

  // What did not fit on the disk stays owed, and must not stop a command that only looks.
  await reconciling.catch((error: unknown) => {
    if (wanted || !isDiskFull(error)) throw error;
  });

  if (log.readOnly) return;
  if (log.state.run.status === 'done') launcher.release?.(log);
  tidyUp(log);
  if (!isWatcher && needsWatcher(log, sender)) log.world.jobs.ensureWatcher(log.dir);
  await ensureQueueWatcher(log);
}

/** Asks the scheduler about those of the runs that it holds, with one call. `settleRun` uses the saved answer. */
export async function refreshRuns(logs: RunLog[]): Promise<void> {
  const queued = logs.filter(isQueued);
  const launcher = await queued[0]?.world.jobs.launcher({ on: 'slurm' });
  await launcher?.queue?.ask(queued);
}

/** Whether Slurm holds the run's job. Then another login node can reach it, though it cannot write the log. */
export function isQueued(log: RunLog): boolean {
  if (!log.isReadable || (log.readOnly && log.readOnly.kind !== 'remote')) return false;
  return log.state.created.on === 'slurm' && log.state.run.status !== 'done';
}

/** The files whose change can make something owed. */
export function pathsToFollow(log: RunLog): string[] {
  return [log.file, runPaths(log.dir).jobStatus];
}

export function needsClockNow({ world, dir, state }: RunLog): boolean {
  return needsClock(state, () => world.jobs.observe(dir).hasTimer);
}

function isNoticeDue({ run, isNoticeOwed }: RunState): boolean {
  return isNoticeOwed && run.status === 'done';
}

function needsWatcher(log: RunLog, sender: WakeSender | undefined): boolean {
  return needsClockNow(log) || isNoticeDue(log.state) || (sender === undefined && isWakeUnattended(log));
}

/** A look at any run in the store restarts a watcher that was killed. */
async function ensureQueueWatcher(log: RunLog): Promise<void> {
  const { jobs } = log.world;
  const storeDir = dirname(log.dir);
  if (isQueued(log) || jobs.hasQueueWatcher(storeDir)) (await jobs.launcher({ on: 'slurm' })).queue?.watch(storeDir);
}

function tidyUp(log: RunLog): void {
  const { state } = log;
  if (state.created.notify && !state.isNoticeOwed) forgetWebhook(log);
  if (state.handoff?.status === 'done') log.world.store.remove(runPaths(log.dir).wakeSecret);
  const store = runStoreAt(log.world, dirname(log.dir));
  if (log.isFinished) store.markFinished(log.id);
  // In case its entry in the index was deleted: a host finds the wakes that it owes there.
  else if (state.handoff?.value === 'stranded') store.markUnfinished(log.id);
}
