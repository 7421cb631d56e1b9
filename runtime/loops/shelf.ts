import { join } from 'node:path';
import { loopChart } from '../../machines/loop/chart.ts';
import type { LoopEvent, LoopStarted } from '../../machines/loop/events.ts';
import { isOpen, type LoopState } from '../../machines/loop/state.ts';
import { type LoopSummary, type LoopView, summarizeLoop, viewLoop } from '../../machines/loop/view.ts';
import type { EventLog } from '../log/event-log.ts';
import type { Project } from '../log/project.ts';
import { Shelf } from '../log/shelf.ts';
import { isPresent } from '../process/presence.ts';

export type LoopLog = EventLog<LoopStarted, LoopEvent, LoopState>;
export type LoopShelf = Shelf<LoopStarted, LoopEvent, LoopState>;

export function loopShelf(project: Project): LoopShelf {
  return new Shelf(loopChart, project.stateDir);
}

/** Where cleanup puts logs, in a folder for each kind as in the state folder itself. */
export function archiveDir(project: Project): string {
  return join(project.stateDir, 'archive');
}

/** The running and paused loops of this working tree that are ours to act on. There is at most one for long. */
export function openLoops(project: Project): LoopLog[] {
  return loopShelf(project)
    .unfinished()
    .filter((log) => !log.inert && isOpen(log.state) && log.state.opening.root === project.root);
}

/** The loop that a command means: the open one, or else the last. It may be damaged or copied. */
export function latestLoop(project: Project): LoopLog | undefined {
  const [open] = openLoops(project);
  if (open) return open;
  const shelf = loopShelf(project);
  for (const id of shelf.ids().toReversed()) {
    const log = shelf.open(id);
    if (log.inert || (log.isReadable && log.state.opening.root === project.root)) return log;
  }
  return undefined;
}

/** Whether a living process drives the loop, or is about to. */
export function isDriven({ state }: LoopLog): boolean {
  return isPresent(state.driver) || isPresent(state.holder);
}

export function loopSummary(log: LoopLog): LoopSummary {
  return summarizeLoop(log.state, isDriven(log));
}

export function loopView(log: LoopLog): LoopView & { id: string } {
  return { id: log.id, ...viewLoop(log.state, isDriven(log), Date.now()) };
}
