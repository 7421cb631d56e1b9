import { brokenLink } from '../../machines/review/chain.ts';
import { lastStep, ofKind, runningLoop, sinceAuthorization } from '../../machines/review/ledger.ts';
import { hasGraph } from '../../machines/review/next.ts';
import { LmasError } from '../../runtime/errors.ts';
import { loadGraph } from '../../runtime/graphs/read.ts';
import { loopSummary } from '../../runtime/loops/shelf.ts';
import { blocks } from '../../runtime/markdown.ts';
import { continueLoop, startLoopOn } from '../../runtime/reviews/decisions.ts';
import type { Desk } from '../../runtime/reviews/desk.ts';
import { hashFile } from '../../runtime/reviews/inputs.ts';
import { planFiles } from '../../runtime/reviews/shelf.ts';
import { startGraph, startProof } from '../../runtime/reviews/steps.ts';
import { commandLine } from '../../runtime/reviews/view.ts';
import { oneLine } from '../../runtime/text.ts';
import { previewGraph } from '../render/graph-preview.ts';
import { standing } from '../render/loop.ts';
import { renderStatus } from '../render/review.ts';
import { AGENTS } from '../review-agents.ts';
import { collectLoop, endLoop, findLoop, outcomeOf } from '../review-loop.ts';
import { agrees } from './ask.ts';
import { runLoopInTerminal } from './loop-run.ts';
import { report, terminalWidth } from './output.ts';
import type { RoundOptions } from './review-actions.ts';
import { exitCodeOf, inspectByAll, markShown, reportStep, showInPassing, watchStep } from './review-step.ts';

export type LoopOptions = RoundOptions & { runGraph?: string };

const SHORT_HASH = 12;

/**
 * Goes as far as it can of: the graph, the user's go-ahead, the loop, the proof, the inspection.
 * False if what is due is a fix round instead.
 */
export async function buildByLoop(desk: Desk, options: LoopOptions): Promise<boolean> {
  const link = brokenLink(desk.review, await desk.facts());
  const last = lastStep(desk.review);
  const isLooping = link?.name === 'graph' || link?.name === 'gates' || runningLoop(desk.review);
  if (!isLooping && (link?.status === 'failed' || (last?.kind === 'build' && !last.isShown))) return false;
  if (isLooping && !((await beginLoop(desk, options)) && (await driveLoop(desk, options)))) return true;

  // --model was for the graph, and each inspector has its own.
  const { timeout, proof } = options;
  if (isLooping || link?.name !== 'inspection') {
    const step = await startProof(desk, { timeout, proof });
    await watchStep(desk.open(), step);
    if (exitCodeOf(step) !== 0) return reportStep(desk, step, options).then(() => true);
    showInPassing(desk.open(), step);
  }
  await reportStep(desk, await inspectByAll(desk, { timeout }), options);
  return true;
}

/** Whether the review now has a loop to drive. */
async function beginLoop(desk: Desk, options: LoopOptions): Promise<boolean> {
  if (runningLoop(desk.review)) return true;
  const facts = await desk.facts();
  const earlier = ofKind(sinceAuthorization(desk.review), 'loop').at(-1);
  const loop = earlier && earlier.start.graph === facts.graph && findLoop(desk.open(), earlier.start.loop);
  // The user has retried or skipped a node since it ended.
  if (loop && JSON.stringify(outcomeOf(loop)?.nodes) !== JSON.stringify(earlier.result?.nodes)) {
    continueLoop(desk, earlier);
    return true;
  }
  if (!hasGraph(desk.review, facts)) {
    const step = await startGraph(desk, AGENTS, options);
    await watchStep(desk.open(), step);
    if (!step.result) return reportStep(desk, step, options).then(() => false);
    markShown(desk.open(), step);
  }
  const hash = await goAhead(desk, options);
  if (hash) await startLoopOn(desk, hash, options.proof);
  return hash !== undefined;
}

/** The hash of the graph, if the user agrees to run it. They agree to one hash, so nothing can be swapped in after. */
async function goAhead(desk: Desk, options: LoopOptions): Promise<string | undefined> {
  const path = planFiles(desk.review).graph;
  const hash = hashFile(path) ?? '';
  const { graph } = loadGraph(desk.project.root, path);
  if (options.runGraph !== undefined) {
    if (options.runGraph.length >= SHORT_HASH && hash.startsWith(options.runGraph)) return hash;
    const again = commandLine(desk.review, 'build');
    throw new LmasError(`${path} is not the graph ${options.runGraph}.`, `Read it as it is now with \`${again}\`.`);
  }
  const preview = previewGraph(graph, { width: terminalWidth() });
  if (process.stdin.isTTY && !options.json) {
    console.log(preview);
    if (await agrees('\nRun this graph?', { byDefault: false })) return hash;
  }
  const next = commandLine(desk.review, `build --run-graph ${hash.slice(0, SHORT_HASH)}`);
  const advice = oneLine(`The graph is in ${path}, and may be edited. Next, for the user to decide: ${next}`);
  const gates = graph.nodes.map(({ id, gate }) => ({ node: id, command: gate.command ?? null }));
  report(options, { status: 'waiting', graph: path, graph_sha256: hash, gates, next }, () =>
    process.stdin.isTTY ? advice : `${preview}\n\n${advice}`,
  );
  process.exitCode = 3;
  return undefined;
}

/** Whether the loop completed. Otherwise it says where things stand. */
async function driveLoop(desk: Desk, options: LoopOptions): Promise<boolean> {
  const review = desk.open();
  const { loop: id = '', graph } = runningLoop(review.state)?.start ?? {};
  const file = planFiles(review.state).graph;
  try {
    // A loop that has started has its own copy of the graph.
    if (!findLoop(review, id) && hashFile(file) !== graph) {
      throw new LmasError(`${file} has changed since its go-ahead.`, 'Run the command again to read it.');
    }
    await runLoopInTerminal(desk.project, { id, file: findLoop(review, id) ? undefined : file });
  } finally {
    if (findLoop(review, id)) await collectLoop(review);
    else await endLoop(review, id, { status: 'cancelled', nodes: [] });
  }
  const ended = ofKind(review.state.entries, 'loop').at(-1)?.result;
  if (ended?.status === 'completed') return true;
  const view = await desk.view();
  const loop = findLoop(review, id);
  const summary = loop && loopSummary(loop);
  report(options, { id: review.id, ...view, loop: summary }, () =>
    blocks(summary && standing(summary, 'terminal'), renderStatus(view)),
  );
  process.exitCode = ended ? 1 : 3;
  return false;
}
