import { keepsAsleep } from '../../machines/handoff/view.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { runPaths } from '../../runtime/runs/paths.ts';
import { pathsToFollow } from '../../runtime/runs/settle.ts';
import { type RunLog, runStore } from '../../runtime/runs/store.ts';
import { elapsedMs, lastProgress, viewRun } from '../../runtime/runs/view.ts';
import { formatDuration } from '../../runtime/time.ts';
import { loopSection } from './loop-sidebar.ts';
import { displayCommand } from './run-list.ts';
import type { SidebarRow, SidebarSection } from './sidebar-section.ts';

export function sidebarSections(project: Project): SidebarSection[] {
  return [handoffSection(project), loopSection(project)];
}

function handoffSection(project: Project): SidebarSection {
  const store = runStore(project);
  const unfinished = store.trackUnfinished();
  let logs: RunLog[] = [];
  return {
    refresh(): string[] {
      logs = unfinished();
      return [store.indexDir, ...logs.flatMap((log) => [...pathsToFollow(log), runPaths(log.dir).progress])];
    },
    rows(session): SidebarRow[] {
      const open = logs.filter(
        (log) =>
          log.isReadable &&
          !log.readOnly &&
          log.state.created.handoff?.session === session &&
          log.state.handoff?.status === 'active',
      );
      const isAsleep = open.some(({ state }) => state.handoff && keepsAsleep(state.handoff));
      return [
        { text: 'LMAS', tone: 'title' },
        { text: isAsleep ? 'Guard on: asleep until woken' : 'Guard off', tone: 'muted' },
        ...open.flatMap(runRows),
      ];
    },
  };
}

function runRows(log: RunLog): SidebarRow[] {
  const view = viewRun(log);
  // To the person watching, a job is not over until its wake has arrived.
  const hasEnded = view.endedAt !== undefined;
  const detail = hasEnded ? `${view.status}, wake ${view.wake}` : lastProgress(log);
  return [
    { text: `${hasEnded ? 'FINALIZING' : view.status} ${formatDuration(elapsedMs(view))}`, tone: 'plain' },
    { text: `  ${displayCommand(view.command)}`, tone: 'muted' },
    ...(detail ? [{ text: `  ${detail}`, tone: 'muted' } as const] : []),
  ];
}
