import { copyFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { ReviewEvent, Turn } from '../../machines/review/events.ts';
import type { StepOf } from '../../machines/review/history.ts';
import { explain, ifPresent } from '../errors.ts';
import { proposeGraph, readSource } from '../graphs/propose.ts';
import { sha256 } from '../hash.ts';
import { replaceFile } from '../system/replace-file.ts';
import type { TurnOutcome } from './agent.ts';
import { freeze } from './inputs.ts';
import type { Failure } from './settle.ts';
import { planFiles, type ReviewLog, stepDir } from './store.ts';

/** Turns the plan into a graph file beside it. `ask` takes one turn, in the session of the turn that it is given. */
export async function makeGraph(
  log: ReviewLog,
  step: StepOf<'graph'>,
  ask: (prompt: string, previous: Turn | undefined) => Promise<TurnOutcome>,
): Promise<ReviewEvent | Failure> {
  const { root } = log.state.opening;
  const files = planFiles(log.state);
  let turn: Turn | undefined;
  const converse = async (prompt: string): Promise<string> => {
    const { text, failure, turn: latest } = await ask(prompt, turn);
    const { tokens = 0, costUsd = 0 } = turn ?? {};
    turn = { ...latest, tokens: latest.tokens + tokens, costUsd: latest.costUsd + costUsd };
    if (failure) throw new Error(failure);
    return text;
  };
  try {
    const { text } = await proposeGraph(converse, root, readSource(root, files.plan));
    const graph = { text, hash: sha256(text) };
    freeze(log, 'graph', graph);
    // The user may have worked on an earlier graph by hand.
    ifPresent(() => copyFileSync(files.graph, join(stepDir(log, step), 'replaced.graph.yaml')));
    rmSync(files.graph, { force: true });
    replaceFile(files.graph, text);
    return { type: 'graph.built', run: step.start.run, turn: turn as Turn, graph: graph.hash };
  } catch (error) {
    return { error: explain(error), turn };
  }
}
