import { resolve } from 'node:path';
import * as z from 'zod';
import { Duration } from '../../machines/duration.ts';
import type { AllowedCall } from '../../machines/handoff/events.ts';
import { allowsCall, keepsAsleep } from '../../machines/handoff/view.ts';
import { Placement } from '../../machines/run/events.ts';
import { LmasError } from '../../runtime/errors.ts';
import { ownerFormat } from '../../runtime/loops/jobs.ts';
import { formatForModel, formatRecord, handoffRecord } from '../../runtime/runs/records.ts';
import { findDuplicate } from '../../runtime/runs/session-runs.ts';
import { refreshRuns, settleRun } from '../../runtime/runs/settle.ts';
import { type RunRequest, startRun } from '../../runtime/runs/start.ts';
import { findRun, type RunLog, runStore, runStoreAt } from '../../runtime/runs/store.ts';
import { cancelRun } from '../../runtime/runs/wait.ts';
import { existingFolder } from '../../runtime/system/project.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { infoRecord } from '../render/info-record.ts';
import { cancelRecord, duplicateRecord, statusRecord } from '../render/run-records.ts';
import { defineTool, type Tool, type ToolCall } from './tool.ts';

const start = defineTool({
  name: 'lmas_start',
  description: 'Run a long shell command in the background and end your turn. Its end wakes you. Never poll.',
  runsCommands: true,
  input: z.object({
    command: z.string(),
    cwd: z.string().optional(),
    timeout: z.string().optional().describe('e.g. 2h'),
    service: z.boolean().optional().describe('A server: keep working'),
    artifacts_dir: z.string().optional(),
    metadata: z.record(z.string(), z.unknown()).optional(),
    server_url: z.string().optional(),
    ...Placement.shape,
  }),
  async run(input, call): Promise<string> {
    if (input.command.trim() === '') throw new LmasError('The command is empty.', 'Give the one to run.');
    const timeoutMs = parseTimeout(input.timeout);
    const launch = await call.authorize(input.command, existingFolder(resolve(call.directory, input.cwd ?? '')));
    const metadata = Object.entries({ requested_command: input.command, ...input.metadata });
    const target = call.target(launch.env, input.server_url);
    const request: RunRequest = {
      ...launch,
      ...target,
      format: ownerFormat(call.project, target.handoff),
      project: call.project,
      service: input.service,
      on: input.on,
      sbatch: input.sbatch?.filter(Boolean),
      timeoutMs,
      artifactsDir: input.artifacts_dir || undefined,
      metadata: metadata.map(([key, value]) => [key, typeof value === 'string' ? value : JSON.stringify(value)]),
      notifyUrl: launch.env.LMAS_NOTIFY_URL,
      storedIn: launch.env.LMAS_RUNS_DIR
        ? runStoreAt(realWorld, resolve(launch.cwd, launch.env.LMAS_RUNS_DIR))
        : undefined,
    };
    const duplicate = await findDuplicate(request);
    return formatForModel(duplicate ? duplicateRecord(duplicate) : handoffRecord(await startRun(request)));
  },
});

const status = defineTool({
  name: 'lmas_status',
  description: 'Only if the user asks.',
  input: z.object({ run_id: z.string() }),
  async run({ run_id }, call): Promise<string> {
    const log = await requireAllowedCall('status', run_id, call);
    // Only now, so that an agent that polls is refused before Slurm is asked.
    await refreshRuns([log]);
    await settleRun(log);
    return formatForModel(statusRecord(log));
  },
});

const cancel = defineTool({
  name: 'lmas_cancel',
  description: 'Only if the user asks.',
  input: z.object({ run_id: z.string(), reason: z.string().optional() }),
  async run({ run_id, reason }, call): Promise<string> {
    const log = await requireAllowedCall('cancel', run_id, call);
    const wasLive = log.state.run.status !== 'done';
    if (wasLive) await call.confirmCancel(log.id);
    await cancelRun(log, { reason: reason || undefined });
    return formatForModel(cancelRecord(log, wasLive));
  },
});

const info = defineTool({
  name: 'lmas_info',
  description: 'List your jobs.',
  input: z.object({}),
  run: async (_, { project, target, latestPersonMessage }) =>
    formatRecord(infoRecord(project, target(process.env).handoff, await latestPersonMessage())),
});

export const HANDOFF_TOOLS: Tool[] = [start, status, cancel, info];

/** The settled run, if the agent may act on it now. An open handoff is not for polling. */
async function requireAllowedCall(action: AllowedCall['action'], runId: string, call: ToolCall): Promise<RunLog> {
  const log = findRun(runStore(call.project), runId);
  if (log.id !== runId && log.dir !== runId) throw new LmasError(`"${runId}" is not a whole run id.`, `Use ${log.id}.`);
  await settleRun(log);
  const latest = await call.latestPersonMessage();
  log.append(({ created, run, handoff }) => {
    if (log.readOnly || run.status === 'done' || !handoff || !keepsAsleep(handoff)) return undefined;
    if (allowsCall(handoff, created.at, action, latest)) {
      return { type: 'handoff.consulted', action, message: latest.id };
    }
    throw new LmasError(
      `lmas_${action} works once for each message from the user while ${log.id} is handed off.`,
      'End your turn now. The session is woken when the job ends.',
    );
  });
  return log;
}

/** Models often fill an argument that they do not need with nothing, or with zero. */
function parseTimeout(timeout: string | undefined): number | undefined {
  const parsed = Duration.safeParse(timeout || 0);
  if (parsed.success) return parsed.data || undefined;
  throw new LmasError(`The timeout "${timeout}" is not a duration.`, parsed.error.issues[0]?.message ?? '');
}
