import { oneLine } from '../text.ts';
import { localTime } from '../time.ts';
import { runPaths } from './paths.ts';
import { resumePrompt } from './prompts.ts';
import { completionRecord, formatRecord, handoffRecord } from './records.ts';
import type { RunLog } from './store.ts';
import { viewRun } from './view.ts';

// The text files in a run's folder are for people and scripts. They are derived from the log, and never read back.

export function isPublished(log: RunLog): boolean {
  const paths = runPaths(log.dir);
  const { run } = log.state;
  const files = [
    paths.handoff,
    paths.metadata,
    ...(run.status === 'done' ? [paths.resumePrompt, paths.completionEvent] : []),
  ];
  return run.value === 'starting' || files.every((file) => log.world.store.exists(file));
}

export function publishRun(log: RunLog): void {
  const { store } = log.world;
  const paths = runPaths(log.dir);
  store.write(paths.handoff, formatRecord(handoffRecord(log)));
  // This write could replace a newer one of another process, so it is repeated until the log has stopped growing.
  for (let length = -1; length !== log.length; log.refresh()) {
    length = log.length;
    store.write(paths.metadata, metadataText(log));
  }
  if (log.state.run.status !== 'done') return;
  store.write(paths.resumePrompt, resumePrompt(log));
  // Last, since scripts wait for it.
  store.write(paths.completionEvent, formatRecord(completionRecord(log)));
}

function metadataText(log: RunLog): string {
  const { created, run } = log.state;
  const { handoff } = created;
  const { ending, stop } = run.context;
  const cancel = ending?.outcome === 'cancelled' ? stop : undefined;
  const entries: [string, string | number | undefined][] = [
    ['run_id', log.id],
    ['adapter', handoff?.adapter ?? 'noop'],
    ['launcher', created.on ?? 'local'],
    ['slurm_job_id', created.on === 'slurm' ? run.context.jobId : undefined],
    ['sbatch_options', created.sbatch?.join(' ')],
    ['cwd', created.cwd],
    ['command', viewRun(log).command],
    ['started_at', localTime(created.at)],
    ['started_epoch', Math.floor(created.at / 1000)],
    ['artifacts_dir', created.artifactsDir ?? log.dir],
    ['notify', created.notify ? 'enabled' : undefined],
    [`${handoff?.adapter}_session_id`, handoff?.session],
    ...created.metadata,
    ['cancelled_at', cancel && localTime(cancel.at)],
    ['finished_epoch', ending && Math.floor(ending.endedAt / 1000)],
    ['cancel_reason', cancel?.reason],
    ['cancel_surviving_pids', ending?.survivors?.join(' ')],
  ];
  return entries.map(([key, value]) => (value === undefined ? '' : `${oneLine(`${key}=${value}`)}\n`)).join('');
}
