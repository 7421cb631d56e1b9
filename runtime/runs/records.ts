import { clip, oneLine } from '../text.ts';
import { localTime } from '../time.ts';
import { runPaths } from './paths.ts';
import type { RunLog } from './store.ts';
import { viewRun } from './view.ts';

/** A header line, then `key: value` lines. A field without a value is left out. */
export type TextRecord = { name: `LMAS_${string}`; fields: Record<string, string | number | boolean | undefined> };

/** A longer command is cut in what the model is sent, since the model wrote it and would pay for it again. */
const LONGEST_COMMAND_FOR_MODEL = 500;

export function formatRecord({ name, fields }: TextRecord): string {
  const lines = Object.entries(fields).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}: ${oneLine(String(value))}`,
  );
  return `${name} v1\n${lines.join('\n')}\n`;
}

export function formatForModel({ name, fields }: TextRecord): string {
  const command = typeof fields.command === 'string' ? clip(fields.command, LONGEST_COMMAND_FOR_MODEL) : undefined;
  return formatRecord({ name, fields: { ...fields, command } });
}

export function handoffRecord(log: RunLog): TextRecord {
  const { created, run } = log.state;
  const { id, command, startedAt } = viewRun(log);
  return {
    name: 'LMAS_HANDOFF',
    fields: {
      run_id: id,
      status: 'STARTED',
      cwd: created.cwd,
      command,
      pid_or_job_id: run.context.jobId ?? '',
      ...outputFields(log),
      started_at: localTime(startedAt),
      resume_instruction: resumeInstruction(log),
    },
  };
}

export function completionRecord(log: RunLog): TextRecord {
  const { id, status, exitCode, command, endedAt, reason } = viewRun(log);
  return {
    name: 'LMAS_COMPLETION_EVENT',
    fields: {
      run_id: id,
      status,
      exit_code: exitCode ?? '',
      cwd: log.state.created.cwd,
      command,
      ...outputFields(log),
      finished_at: endedAt && localTime(endedAt),
      reason,
    },
  };
}

function resumeInstruction({ id, state: { created } }: RunLog): string {
  if (created.service)
    return `It is a service, so no session will be woken. Go on working. \`lmas cancel ${id}\` stops it.`;
  return created.handoff
    ? 'End your turn now. Do not poll, wait or read the logs: this session is woken when the job ends.'
    : `No session will be woken. \`lmas await ${id}\` returns when the job ends.`;
}

function outputFields(log: RunLog): TextRecord['fields'] {
  const { stdout, stderr, metadata } = runPaths(log.dir);
  return { stdout, stderr, metadata, artifacts_dir: log.state.created.artifactsDir ?? log.dir };
}
