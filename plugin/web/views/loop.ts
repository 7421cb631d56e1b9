import { join } from 'node:path';
import type { Edge } from '../../../machines/graph/graph.ts';
import { modelName } from '../../../machines/graph/models.ts';
import type { NodeDetail } from '../../../machines/loop/detail.ts';
import { loopDefinition } from '../../../machines/loop/log.ts';
import { isOpen, type LoopState, nodeOf } from '../../../machines/loop/state.ts';
import type { LoopView, NodeView } from '../../../machines/loop/view.ts';
import { runningGate } from '../../../machines/node/context.ts';
import { questionOf } from '../../../machines/node/view.ts';
import { EventLog } from '../../../runtime/log/event-log.ts';
import { activityFile } from '../../../runtime/loops/activity.ts';
import { isDriven, type LoopLog, loopStore, loopView } from '../../../runtime/loops/store.ts';
import type { Project } from '../../../runtime/ports/project.ts';
import { nodeDetail } from '../../commands/loop-work.ts';
import { inProject } from '../../commands/projects.ts';
import { openCommand } from '../../render/loop-node.ts';
import {
  findPlace,
  type Heading,
  headingOf,
  isKeptOpen,
  keptOpen,
  type LogFolder,
  type Place,
  projectOfLoop,
  requireReadable,
  type ViewRequest,
} from './place.ts';
import { type Bar, Timeline } from './timeline.ts';

/** A loop's graph with each node's state, as it is now or as of some event. */
export type GraphData = { nodes: NodeView[]; edges: Pick<Edge, 'from' | 'to' | 'type'>[] };

type OpenLoop = { log: LoopLog; timeline: Timeline };

type LoopData = Omit<LoopView, 'nodes'> &
  GraphData & {
    heading: Heading;
    goal: string;
    branch?: string;
    startedAt: number;
    /** For a log that nothing more will be added to, the time of its last event. */
    endedAt?: number;
    isOpen: boolean;
    /** In the order of `nodes`. */
    bars: Bar[][];
    /** The command that drives the loop, if it has work left and no process to do it. */
    driveWith?: string;
  };

type NodeData = NodeDetail & {
  hasWork: boolean;
  /** The gate or the jobs that it is waiting for. */
  liveRuns: string[];
  /** For each session of each attempt in `history`. */
  sessions: { model: string; command: string }[][];
};

export async function loopPageView(request: ViewRequest): Promise<{ data: LoopData; paths: string[] }> {
  const place = findPlace(request, 'loop');
  const { log, timeline } = openLoop(place);
  const { state } = log;
  const view = loopView(log);
  const isFrozen = log.readOnly !== undefined && log.readOnly.kind !== 'remote';
  const endedAt = state.endedAt ?? (isFrozen ? log.updatedAt : undefined);
  const isUndriven = lacksDriver(log);
  const halt = haltOf(log);
  const data = {
    ...view,
    heading: headingOf(place, log),
    goal: state.opening.graph.goal.description,
    branch: state.branch,
    startedAt: state.opening.at,
    endedAt,
    isOpen: isOpen(state),
    nodes: view.nodes.map((node) => halted(node, state, halt)),
    edges: edgesOf(state),
    bars: view.nodes.map(({ id }) => timeline.barsOf(id, isUndriven ? log.updatedAt : undefined)),
    driveWith: isUndriven ? inProject(projectOfLoop(place, log), 'lmas loop run') : undefined,
  };
  return { data, paths: [log.file, activityFile(log)] };
}

export async function nodeView(request: ViewRequest): Promise<{ data: NodeData; paths: string[] }> {
  const { log } = openLoop(findPlace(request, 'loop'));
  const detail = nodeDetail(log, request.node ?? '');
  const { work, snapshot } = nodeOf(log.state, detail.id);
  const { context } = snapshot;
  const awaited = [...context.conversation.jobs, runningGate(context)?.run, context.setup?.run];
  const data = {
    ...halted(detail, log.state, haltOf(log)),
    hasWork: work !== undefined,
    liveRuns: detail.status === 'WIP' ? awaited.flatMap((run) => run ?? []) : [],
    sessions: detail.history.map(({ sessions }) =>
      sessions.map((session) => ({ model: modelName(session.model) || session.agent, command: openCommand(session) })),
    ),
  };
  return { data, paths: [log.file, activityFile(log)] };
}

function lacksDriver(log: LoopLog): boolean {
  return isOpen(log.state) && !log.readOnly && !isDriven(log);
}

function haltOf(log: LoopLog): string | undefined {
  return log.state.loop.value === 'paused' ? 'paused' : lacksDriver(log) ? 'interrupted' : undefined;
}

/** A node of a loop that has halted is not at work, whatever it was doing. One that sleeps or asks is shown as it is. */
function halted<Node extends NodeView>(node: Node, state: LoopState, halt: string | undefined): Node {
  const { snapshot } = nodeOf(state, node.id);
  const isStopped = halt && node.status === 'WIP' && snapshot.value !== 'sleeping' && !questionOf(snapshot);
  return isStopped ? { ...node, note: halt, doing: undefined } : node;
}

export function edgesOf({ opening }: LoopState): GraphData['edges'] {
  return opening.graph.edges.map(({ from, to, type }) => ({ from, to, type }));
}

export function openLoop(place: Place): OpenLoop {
  const opened = keptLoop(place);
  requireReadable(opened.log.refresh());
  return opened;
}

/** The log of a loop that some page shows. */
export function shownLoop(project: Project, id: string): LoopLog | undefined {
  const dir = project.world.store.resolve(join(loopStore(project).dir, id));
  return dir !== undefined && isKeptOpen({ project, dir }, 'loop') ? keptLoop({ project, dir }).log : undefined;
}

/** One replay gives both the state and the timeline. */
function keptLoop(folder: LogFolder): OpenLoop {
  return keptOpen(folder, 'loop', () => {
    const timeline = new Timeline();
    const apply: typeof loopDefinition.apply = (before, event) => {
      const state = loopDefinition.apply(before, event);
      timeline.add(state, event);
      return state;
    };
    return { timeline, log: new EventLog(folder.project.world, { ...loopDefinition, apply }, folder.dir) };
  });
}
