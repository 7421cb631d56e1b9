import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { gainsFromParallel } from '../../machines/graph/parallel.ts';
import type { Flags, Inputs } from '../../machines/loop/events.ts';
import { isOpen } from '../../machines/loop/state.ts';
import { findGraph } from '../../runtime/graphs/read.ts';
import { amendLoop } from '../../runtime/loops/amend.ts';
import type { LoopContext } from '../../runtime/loops/context.ts';
import { readInputs } from '../../runtime/loops/inputs.ts';
import { cancelLoop } from '../../runtime/loops/requests.ts';
import {
  graphPath,
  isGraphChanged,
  type LoopLog,
  latestSoundLoop,
  loopStore,
  loopSummary,
  requireWritable,
  unfinishedLoop,
} from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { describeAmendment } from '../render/loop-amendment.ts';
import { type Confirm, requireGoAhead } from './graph-go-ahead.ts';
import { loopContext } from './loop-context.ts';
import { requireUser } from './user-only.ts';

/** `file` is relative to `cwd`. `flags` holds only what was given. */
export type StartRequest = { file?: string; cwd: string; flags?: Flags; fresh?: boolean; confirm?: Confirm };

/** `lines` are for the user. An ended loop that has nothing new to do is only shown. */
export type StartPlan = { lines: string[] } & (
  | { do: 'start'; inputs: Inputs }
  | { do: 'resume' | 'show'; log: LoopLog }
);

/** Decides what the command that runs a graph is to do, so that no finished node is done again unasked. */
export async function planStart(project: Project, request: StartRequest): Promise<StartPlan> {
  requireUser(project);
  const last = latestSoundLoop(project);
  const isForeign =
    last?.readOnly !== undefined &&
    (request.fresh || !mayGoOn(last)) &&
    !(last.readOnly.kind === 'remote' && isOpen(last.state));
  if (!last || isForeign) return startAnew(project, request, undefined);
  const context = loopContext(project, requireWritable(project, last));
  const named = request.file === undefined ? undefined : resolve(request.cwd, request.file);
  if (isOpen(last.state)) {
    if (named !== undefined && named !== graphPath(last)) throw unfinishedLoop(last);
    return request.fresh ? startAnew(project, { ...request, file: graphPath(last) }, context) : goOn(context, request);
  }
  const path = named ?? findGraph(project.root, request.cwd) ?? graphPath(last);
  if (!request.fresh && mayGoOn(last) && path === graphPath(last)) return goOn(context, request);
  const earlier = request.fresh || path === graphPath(last) ? undefined : loopToMend(project, path);
  if (earlier) return goOn(loopContext(project, earlier), request);
  const plan = await startAnew(
    project,
    { ...request, file: request.file ?? (path === graphPath(last) ? path : undefined) },
    context,
  );
  const isSameGraph = plan.inputs.file.sha256 === last.state.opening.file.sha256 && mayGoOn(last) && !request.fresh;
  return isSameGraph ? { do: 'show', log: last, lines: [] } : plan;
}

/** Has the loop take up its file as it is now. Returns what to tell the user. */
export async function takeUpGraph(
  context: LoopContext,
  { flags, confirm, trustsJobs }: Pick<StartRequest, 'flags' | 'confirm'> & { trustsJobs?: boolean },
): Promise<string[]> {
  const { project, log } = context;
  const { opening } = log.state;
  const { warnings, ...inputs } = readInputs(project, opening.file.path, project.root, { ...opening.flags, ...flags });
  await requireGoAhead(project, inputs.file, confirm, { open: log, trustsJobs });
  return [...warnings, ...describeAmendment(inputs.file.path, await amendLoop(context, inputs), log.state)];
}

/** For every command that works with the loop's graph, if the file says something else by now. */
export function outdatedWarning(log: LoopLog, amend: string): string | undefined {
  if (log.readOnly || log.state.loop.value === 'cancelled' || !isGraphChanged(log)) return undefined;
  return `${log.state.opening.file.path} has changed, and the loop still has the graph from before. Take it up by ${amend}.`;
}

/** The last loop of the file `path`, if it ended short of completion and the file was edited since. */
function loopToMend(project: Project, path: string): LoopLog | undefined {
  const store = loopStore(project);
  for (const id of store.ids().toReversed()) {
    const log = store.open(id);
    if (!log.isReadable || log.readOnly || graphPath(log) !== path) continue;
    return mayGoOn(log) && log.state.loop.value !== 'completed' && isGraphChanged(log) ? log : undefined;
  }
  return undefined;
}

function mayGoOn({ state }: LoopLog): boolean {
  return state.loop.value !== 'cancelled';
}

async function goOn(context: LoopContext, request: StartRequest): Promise<StartPlan> {
  const { log } = context;
  const { flags } = log.state.opening;
  const hasNewFlags = !isDeepStrictEqual({ ...flags, ...request.flags }, flags);
  if (!hasNewFlags && !isGraphChanged(log)) return { do: isOpen(log.state) ? 'resume' : 'show', log, lines: [] };
  if (loopSummary(log).status !== 'running') return { do: 'resume', log, lines: await takeUpGraph(context, request) };
  const warning = outdatedWarning(log, '`lmas loop amend` or /loop-amend');
  return {
    do: 'resume',
    log,
    lines: [warning ?? 'The loop is at work, so it keeps its options. Pause it to change them.'],
  };
}

async function startAnew(
  project: Project,
  { file, cwd, flags, confirm }: StartRequest,
  last: LoopContext | undefined,
): Promise<StartPlan & { do: 'start' }> {
  const { warnings, ...inputs } = readInputs(project, file, cwd, flags);
  await requireGoAhead(project, inputs.file, confirm, { open: last?.log });
  if (last && isOpen(last.log.state)) {
    if (loopSummary(last.log).status === 'running') throw unfinishedLoop(last.log);
    await cancelLoop(last, 'a fresh loop took its place');
  }
  const { policy } = inputs.graph;
  const isWorthIt = policy.parallel === 1 && flags?.parallel === undefined && gainsFromParallel(inputs.graph);
  const tip = isWorthIt
    ? ['Some of its nodes could run side by side: see --parallel, or "parallel" in the graph.']
    : [];
  return { do: 'start', inputs, lines: [...warnings, ...tip] };
}
