import { resolve } from 'node:path';
import type { Graph } from '../../machines/graph/graph.ts';
import { openReader } from '../agents/run-turn.ts';
import type { Agent, SessionSpec } from '../ports/agent.ts';
import type { Project } from '../ports/project.ts';
import { chooseDestination, type Destination, type GraphRequest, saveGraph } from './destination.ts';
import { proposeGraph, readSource, type Source, TURN_TIMEOUT_MS } from './propose.ts';

export type Build = { source: Source; destination: Destination };

/** The agent that proposes the graph, and its session. `signal` stops it. */
export type Builder = Pick<SessionSpec, 'folder' | 'model' | 'parent'> & { agent: Agent; signal?: AbortSignal };

/** Refuses what can be refused before a model is paid for. */
export function prepareBuild(request: GraphRequest): Build {
  const source = readSource(request.root, resolve(request.cwd, request.source));
  return { source, destination: chooseDestination(request) };
}

/** Has a read-only session propose a graph, and writes it once it is valid. */
export async function buildGraph(
  { world, root }: Project,
  { source, destination }: Build,
  { agent, signal, ...session }: Builder,
): Promise<Graph> {
  const ask = await openReader(world, agent, { ...session, title: 'lmas: graph builder' }, TURN_TIMEOUT_MS, { signal });
  const { text, graph } = await proposeGraph(ask, root, source);
  saveGraph(destination, text);
  return graph;
}
