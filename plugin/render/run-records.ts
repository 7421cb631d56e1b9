import { existsSync } from 'node:fs';
import { runPaths } from '../../runtime/runs/paths.ts';
import { handoffRecord, type TextRecord } from '../../runtime/runs/records.ts';
import type { RunLog } from '../../runtime/runs/store.ts';
import { elapsedMs, lastProgress, type RunView, viewRun } from '../../runtime/runs/view.ts';
import { localTime } from '../../runtime/time.ts';

export function statusRecord(log: RunLog): TextRecord {
  const view = viewRun(log);
  const paths = runPaths(log.dir);
  const isLive = view.endedAt === undefined && view.status !== 'LOST';
  const progress = lastProgress(log);
  return {
    name: 'LMAS_STATUS',
    fields: {
      run_id: view.id,
      status: view.status,
      meaning: isLive ? meaning(log, view) : undefined,
      agent_instruction:
        isLive && !log.state.created.service ? 'Report this and end your turn. Do not poll or wait.' : undefined,
      exit_code: view.exitCode,
      started_at: localTime(view.startedAt),
      elapsed_seconds: Math.floor(elapsedMs(view) / 1000),
      command: view.command,
      run_dir: view.dir,
      stdout: paths.stdout,
      stderr: paths.stderr,
      metadata: paths.metadata,
      watcher_log: paths.watcherLog,
      adapter_log: paths.adapterLog,
      notify_log: ifExists(paths.notifyLog),
      resume_prompt: ifExists(paths.resumePrompt),
      progress,
      progress_path: ifExists(paths.progress),
      reason: view.reason,
      ...(log.state.created.on === 'slurm' && slurmFields(log, view)),
      wake: view.wake,
      warning: warning(log),
    },
  };
}

/** `wasLive`: the run had not ended when the cancel began. */
export function cancelRecord(log: RunLog, wasLive: boolean): TextRecord {
  const { id, dir, status, exitCode, reason } = viewRun(log);
  const record = (fields: TextRecord['fields']): TextRecord => ({
    name: 'LMAS_CANCEL',
    fields: { run_id: id, ...fields },
  });
  if (status === 'LOST') return record({ status, run_dir: dir, message: `Nothing was left to cancel: ${reason}.` });
  if (status !== 'CANCELLED' || !wasLive)
    return record({ status: 'ALREADY_COMPLETED', existing_status: status, run_dir: dir });
  const survivors = log.state.run.context.ending?.survivors;
  return record({
    status,
    exit_code: exitCode,
    run_dir: dir,
    completion_event: runPaths(dir).completionEvent,
    resume_prompt: runPaths(dir).resumePrompt,
    warning: survivors && 'Some processes outlived KILL. They may belong to another user, or be stuck in the kernel.',
    surviving_pids: survivors?.join(' '),
  });
}

/** The answer to a start that found the same command still running for the same session. */
export function duplicateRecord(log: RunLog): TextRecord {
  const { name, fields } = handoffRecord(log);
  return {
    name,
    fields: {
      ...fields,
      warning:
        'This session is already running this command, so it was not started again. If the user wants a second copy, begin the command with `env COPY=2`.',
    },
  };
}

function slurmFields(log: RunLog, { queue }: RunView): TextRecord['fields'] {
  return {
    slurm_job_id: log.state.run.context.jobId ?? queue?.jobId,
    slurm_state: queue?.state,
    slurm_reason: queue?.trouble ?? queue?.waitingFor,
    slurm_restarts: queue?.restarts || undefined,
    slurm_asked_at: queue && localTime(queue.askedAt),
  };
}

function warning({ readOnly, state }: RunLog): string | undefined {
  if (readOnly?.kind === 'remote' && state.created.on === 'slurm') {
    return `Its end is recorded, and its session woken, elsewhere: ${readOnly.reason}.`;
  }
  const next = readOnly?.kind === 'copied' ? ' If it is yours, run `lmas adopt`.' : '';
  return readOnly && `lmas will not act on this run: ${readOnly.reason}.${next}`;
}

function meaning(log: RunLog, { status }: RunView): string {
  if (status === 'UNKNOWN') return 'There is no word from Slurm. The job may well be running.';
  if (status === 'FINALIZING') return 'The job has exited, and its result is yet to be recorded.';
  if (log.state.run.value === 'stopping') return 'The job has been told to stop.';
  if (status === 'PENDING') return "The job is waiting in Slurm's queue.";
  if (log.state.run.value === 'orphaned')
    return 'The job is running, but its supervisor is gone, so it will end as LOST.';
  return 'The job is still running.';
}

function ifExists(path: string): string | undefined {
  return existsSync(path) ? path : undefined;
}
