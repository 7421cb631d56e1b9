import type { AllowedCall, Handoff } from '../../machines/handoff/events.ts';
import { allowsCall, type PersonMessage } from '../../machines/handoff/view.ts';
import { VERSION } from '../../runtime/package.ts';
import type { Project } from '../../runtime/ports/project.ts';
import type { TextRecord } from '../../runtime/runs/records.ts';
import { openHandoffs } from '../../runtime/runs/session-runs.ts';
import type { RunLog } from '../../runtime/runs/store.ts';
import { elapsedMs, viewRun } from '../../runtime/runs/view.ts';
import { clip } from '../../runtime/text.ts';

/** `caller` is the handoff that the calling session would get. */
export function infoRecord(project: Project, caller: Handoff, latest: PersonMessage | undefined): TextRecord {
  const all = openHandoffs(project);
  const logs = all.filter(({ state }) => state.created.handoff?.session === caller.session);
  const allows = (action: AllowedCall['action']): boolean =>
    logs.some(({ state }) => state.handoff && allowsCall(state.handoff, state.created.at, action, latest));
  return {
    name: 'LMAS_INFO',
    fields: {
      name: 'lmas',
      version: VERSION,
      adapter: caller.adapter,
      server_url: caller.address?.server ?? 'in-process',
      session_id: caller.session,
      guarded_sessions: new Set(all.map(({ state }) => state.created.handoff?.session)).size,
      current_session_guard_available: true,
      current_session_guard_active: logs.length > 0,
      // A continuation never becomes a turn, so a tool is never called from one.
      current_session_guard_omo_turn: false,
      current_session_guard_allow_status: allows('status'),
      current_session_guard_allow_cancel: allows('cancel'),
      current_session_guard_run_ids: logs.map(({ id }) => id).join(','),
      current_session_guard_updated_at:
        logs.length > 0 ? new Date(Math.max(...logs.map((log) => log.updatedAt))).toISOString() : '',
      ...(logs.length > 0 ? Object.assign({}, ...logs.map(runFields)) : { current_session_runs: 'none' }),
    },
  };
}

function runFields(log: RunLog, index: number): TextRecord['fields'] {
  const view = viewRun(log);
  const key = `current_session_run_${index + 1}`;
  return {
    [key]: view.id,
    [`${key}_status`]: view.status,
    [`${key}_elapsed_seconds`]: Math.floor(elapsedMs(view) / 1000),
    [`${key}_command`]: clip(view.command, 200),
    [`${key}_run_dir`]: view.dir,
  };
}
