import { dirname, join, resolve } from 'node:path';
import type { LoopEvent, LoopStarted } from '../../machines/loop/events.ts';
import { loopDefinition } from '../../machines/loop/log.ts';
import { isOpen, type LoopState } from '../../machines/loop/state.ts';
import { type LoopSummary, type LoopView, type NextStep, summarizeLoop, viewLoop } from '../../machines/loop/view.ts';
import { LmasError } from '../errors.ts';
import { sha256 } from '../hash.ts';
import type { EventLog } from '../log/event-log.ts';
import { matchId } from '../log/ids.ts';
import { LogStore, listFolder } from '../log/store.ts';
import type { Project } from '../ports/project.ts';
import { readActivity } from './activity.ts';

export type LoopLog = EventLog<LoopStarted, LoopEvent, LoopState>;
export type LoopStore = LogStore<LoopStarted, LoopEvent, LoopState>;

export function loopStore(project: Project): LoopStore {
  return new LogStore(project.world, loopDefinition, project.stateDir);
}

/** Where cleanup puts logs, in a folder for each kind as in the state folder itself. */
export function archiveDir(project: Project): string {
  return join(project.stateDir, 'archive');
}

/** The project's own loops, then the archived ones. */
export function loopStores(project: Project): LoopStore[] {
  return [loopStore(project), new LogStore(project.world, loopDefinition, archiveDir(project))];
}

/** A step that outlasts a cleanup can make the loop's folder anew, which would pass for an empty log. */
export function removeIfArchived(project: Project, log: LoopLog): void {
  const isArchived = !log.exists && project.world.store.exists(join(archiveDir(project), 'loops', log.id));
  if (isArchived) loopStore(project).remove(log.id);
}

/** The running and paused loops of this working tree that are ours to act on. There is at most one for long. */
export function openLoops(project: Project, { except }: { except?: string } = {}): LoopLog[] {
  const store = loopStore(project);
  return store
    .unfinishedIds()
    .flatMap((id) => (id === except ? [] : store.open(id)))
    .filter((log) => log.isReadable && !log.readOnly && isOpen(log.state) && !isOfAnotherTree(project, log));
}

/** The loop that a command means: the open one, or else the last. It may be damaged, empty or not ours. */
export function latestLoop(project: Project): LoopLog | undefined {
  const [open] = openLoops(project);
  if (open) return open;
  const store = loopStore(project);
  for (const id of store.ids().toReversed()) {
    const log = store.open(id);
    if (log.exists && !isOfAnotherTree(project, log)) return log;
  }
  return undefined;
}

/** The loop that `typed` names, or else the latest. */
export function findLoop(project: Project, typed?: string): LoopLog {
  const store = loopStore(project);
  const id = typed === undefined ? undefined : matchId(typed, store.ids());
  if (typed !== undefined && id === undefined)
    throw new LmasError(`There is no loop ${typed} in ${project.root}.`, 'See `lmas`.');
  const log = id === undefined ? latestLoop(project) : store.open(id);
  if (!log)
    throw new LmasError(`There is no loop in ${project.root}.`, 'Start one by `lmas loop run` or /todolist-loop.');
  return log;
}

export function unfinishedLoop({ state }: LoopLog): LmasError {
  return new LmasError(
    `The loop of ${state.opening.file.path} is unfinished, and a working tree has one loop at a time.`,
    'Go on with it by `lmas loop run` or /resume-loop, or end it by `lmas loop cancel` or /cancel-loop.',
  );
}

/** Whether the project has moved since the loop's sessions were opened. */
export function hasMoved({ state, origin }: LoopLog): boolean {
  return state.movedTo === undefined ? origin !== undefined : state.movedTo !== state.opening.root;
}

/** Several working trees may share a state folder. The root in a log that is damaged or copied says nothing. */
export function isOfAnotherTree({ root }: Project, log: LoopLog): boolean {
  return log.isReadable && (!log.readOnly || log.readOnly.kind === 'remote') && log.state.opening.root !== root;
}

/** Throws unless the loop is ours to act on. If its entry in the index was lost, no driver would hear of the act. */
export function requireWritable(project: Project, log: LoopLog): LoopLog {
  log.assertOurs();
  if (isOpen(log.state)) loopStore(project).markUnfinished(log.id);
  return log;
}

/** Throws if the log cannot say how its loop stands. */
export function requireSound(log: LoopLog): LoopLog {
  if (!log.isReadable || log.readOnly?.kind === 'damaged' || log.readOnly?.kind === 'newer') log.assertOurs();
  return log;
}

export function latestSoundLoop(project: Project): LoopLog | undefined {
  const log = latestLoop(project);
  return log && requireSound(log);
}

/** Whether a living process drives the loop, or is about to. */
export function isDriven({ state, world: { jobs } }: LoopLog): boolean {
  return jobs.isAlive(state.driver) || jobs.isAlive(state.holder);
}

export function graphPath({ state: { opening } }: LoopLog): string {
  return resolve(opening.root, opening.file.path);
}

/** Whether the loop's file is there, and no longer says what the loop runs. */
export function isGraphChanged(log: LoopLog): boolean {
  const bytes = log.world.store.read(graphPath(log));
  return bytes !== undefined && sha256(new TextDecoder().decode(bytes)) !== log.state.opening.file.sha256;
}

export function loopSummary(log: LoopLog): LoopSummary {
  const summary = summarizeLoop(log.state, isDriven(log));
  return { ...summary, next: summary.next && nextStep(log, summary.next) };
}

export function loopView(log: LoopLog): LoopView & { id: string } {
  const hasDriver = isDriven(log);
  const view = viewLoop(log.state, hasDriver, log.world.clock.now(), hasDriver ? readActivity(log) : undefined);
  return { id: log.id, ...view, next: view.next && nextStep(log, view.next) };
}

/** Adds what the log alone cannot say: that the user has mended the graph, and that the project has other loops. */
function nextStep(log: LoopLog, next: NextStep): NextStep {
  const step: NextStep = next.command === 'retry' && isGraphChanged(log) ? { command: 'amend' } : next;
  return listFolder(log.world, dirname(log.dir)).length > 1 ? { ...step, loop: log.id } : step;
}
