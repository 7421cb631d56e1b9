import { join } from 'node:path';
import type { StepOf } from '../../machines/review/history.ts';
import { type Ask, proposeGraph, sourceOf } from '../graphs/propose.ts';
import { sha256 } from '../hash.ts';
import { freeze, frozenPlan } from './inputs.ts';
import { filesOf, type OpenReview, stepDir } from './store.ts';

/** Turns the plan into a graph file beside it, and returns the file's hash. */
export async function makeGraph(review: OpenReview, step: StepOf<'graph'>, ask: Ask): Promise<string> {
  const { project, log, ports } = review;
  const { store } = log.world;
  const files = filesOf(review);
  const source = sourceOf(project.root, files.plan, frozenPlan(log, step.start.plan));
  const { text } = await proposeGraph(ask, project.root, source);
  const hash = sha256(text);
  freeze(log, 'graph', { text, hash });
  // The user may have worked on an earlier graph by hand.
  const earlier = ports.files.hash(files.graph) && store.read(files.graph);
  if (earlier) store.write(join(stepDir(log, step), 'replaced.graph.yaml'), earlier.toString());
  store.remove(files.graph);
  ports.files.update(files.graph, () => text);
  return hash;
}
