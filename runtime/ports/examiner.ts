import type { Graph, GraphNode } from '../../machines/graph/graph.ts';
import type { Check, Checkpoint, Examined } from '../../machines/node/concerns/concern.ts';
import type { Workspace } from './workspace.ts';

/** Looks at what a node has changed, for the concerns that its files and the state of git can show. */
export type Examiner = {
  /** With `graph`, it also notes those of its checks that git ignores. */
  checkpoint(workspace: Workspace, graph?: CheckedGraph): Promise<Checkpoint>;
  /** As `Workspace.rebase`, for all that a checkpoint holds. */
  rebase(workspace: Workspace, base: Checkpoint, from: Checkpoint, to: Checkpoint): Promise<Checkpoint>;
  examine(workspace: Workspace, request: Examination): Promise<Examined>;
  /** Those of the project's `paths` that are not as git's HEAD has them. Outside git there are none. */
  uncommitted(paths: string[]): Promise<string[]>;
  /**
   * One check for each path, from those of several nodes, the earliest node's first. Where only parts of a file are
   * checks, the rest of it is as `tree` has it.
   */
  combine(workspace: Workspace, checks: Check[], tree: string): Promise<Check[]>;
};

export type CheckedGraph = Pick<Graph, 'nodes' | 'protect'>;

export type Examination = {
  /** The project as the loop found it. */
  start: Checkpoint;
  /** The files that the user has saved since then. */
  saved?: string[];
  /** The node's own work lies between these two. */
  base: Checkpoint;
  now: Checkpoint;
  /** The checks are those of every node's gate, since a node can weaken a later node's test. */
  graph: CheckedGraph;
  node: GraphNode;
  /** The graph's file, relative to the project. */
  graphFile?: string;
};
