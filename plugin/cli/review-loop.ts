import { brokenLink } from '../../machines/review/chain.ts';
import { lastLoop, lastStep, runningLoop } from '../../machines/review/history.ts';
import { hasGraph } from '../../machines/review/next.ts';
import { LmasError } from '../../runtime/errors.ts';
import { loadGraph } from '../../runtime/graphs/read.ts';
import { loopSummary } from '../../runtime/loops/store.ts';
import type { ReviewCommand } from '../../runtime/reviews/command.ts';
import { startLoopOn } from '../../runtime/reviews/decisions.ts';
import { amendLoopOn, endLoop, followLoop, requireGraph } from '../../runtime/reviews/follow-loop.ts';
import { findLoop, loopToAmend } from '../../runtime/reviews/loop.ts';
import { startGraph, startProof } from '../../runtime/reviews/steps.ts';
import { oneLine, paragraphs } from '../../runtime/text.ts';
import { loopContext } from '../commands/loop-context.ts';
import { requireUser } from '../commands/user-only.ts';
import { previewGraph } from '../render/graph-preview.ts';
import { describeLoop } from '../render/loop.ts';
import { describeAmendment } from '../render/loop-amendment.ts';
import { renderStatus } from '../render/review.ts';
import { askYesNo } from './ask.ts';
import { runLoopInTerminal } from './loop-run.ts';
import { report, terminalWidth } from './output.ts';
import type { RoundOptions } from './review-options.ts';
import { exitCodeOf, inspectByAll, markShown, reportStep, showOnStderr, watchStep } from './review-step.ts';
import { withAgents } from './with-agents.ts';

export type LoopOptions = RoundOptions & { runGraph?: string };

const SHORT_HASH = 12;

/**
 * Goes as far as it can of: the graph, the user's go-ahead, the loop, the proof, the inspection.
 * False if what is due is a fix round instead.
 */
export async function buildByLoop(command: ReviewCommand, options: LoopOptions): Promise<boolean> {
  const link = brokenLink(command.review, await command.facts());
  const last = lastStep(command.review);
  const isLooping = link?.name === 'graph' || link?.name === 'gates' || runningLoop(command.review);
  if (!isLooping && (link?.status === 'failed' || (last?.kind === 'build' && !last.isShown))) return false;
  if (isLooping && !((await beginLoop(command, options)) && (await driveLoop(command, options)))) return true;

  // --agent and --model were for the graph, and each inspector has its own.
  const { timeout, proof } = options;
  if (isLooping || link?.name !== 'inspection') {
    const step = await startProof(command, { timeout, proof });
    await watchStep(command.open(), step);
    if (exitCodeOf(step) !== 0) return reportStep(command, step, options).then(() => true);
    showOnStderr(command.open(), step);
  }
  await reportStep(command, await inspectByAll(command, { timeout }), options);
  return true;
}

/** Whether the review now has a loop to drive. */
async function beginLoop(command: ReviewCommand, options: LoopOptions): Promise<boolean> {
  requireUser(command.project);
  if (runningLoop(command.review)) return true;
  const facts = await command.facts();
  if (!hasGraph(command.review, facts)) {
    const step = await withAgents(command, (agents) => startGraph(command, agents, options));
    await watchStep(command.open(), step);
    if (!step.result) return reportStep(command, step, options).then(() => false);
    markShown(command.open(), step);
  }
  const hash = await askToRunGraph(command, options);
  if (hash === undefined) return false;
  const loop = loopToAmend(command.open().log);
  if (loop) {
    const { amendment, warnings } = await amendLoopOn(command, loopContext(command.project, loop), hash);
    const lines = [...warnings, ...describeAmendment(loop.state.opening.file.path, amendment, loop.state)];
    for (const line of lines) console.error(oneLine(line));
  } else await startLoopOn(command, hash, options.proof);
  return true;
}

/** The hash of the graph, if the user agrees to run it. They agree to one hash, so nothing can be swapped in after. */
async function askToRunGraph(command: ReviewCommand, options: LoopOptions): Promise<string | undefined> {
  const path = command.files.graph;
  const hash = command.ports.files.hash(path) ?? '';
  const { graph } = loadGraph(command.project.root, path);
  if (options.runGraph !== undefined) {
    if (options.runGraph.length >= SHORT_HASH && hash.startsWith(options.runGraph)) return hash;
    const again = command.line('build');
    throw new LmasError(`${path} is not the graph ${options.runGraph}.`, `Read it as it is now with \`${again}\`.`);
  }
  const effect = effectOnEarlierLoop(command);
  const preview = paragraphs(previewGraph(graph, { width: terminalWidth() }), effect);
  if (process.stdin.isTTY && !options.json) {
    console.log(preview);
    if (await askYesNo('\nRun this graph?', { byDefault: false })) return hash;
  }
  const next = command.line(`build --run-graph ${hash.slice(0, SHORT_HASH)}`);
  const advice = oneLine(`The graph is in ${path}, and may be edited. Next, for the user to decide: ${next}`);
  const gates = graph.nodes.map(({ id, gate }) => ({ node: id, command: gate.command ?? null }));
  report(options, { status: 'waiting', graph: path, graph_sha256: hash, gates, effect, next }, () =>
    process.stdin.isTTY ? advice : `${preview}\n\n${advice}`,
  );
  process.exitCode = 3;
  return undefined;
}

function effectOnEarlierLoop(command: ReviewCommand): string | undefined {
  if (loopToAmend(command.open().log))
    return 'The loop takes this graph up, and keeps the nodes that the edit leaves alone.';
  if (!lastLoop(command.review)?.result?.nodes.some(({ status }) => status === 'DONE')) return undefined;
  return 'This starts a new loop, which does the finished nodes again. To keep them, see `lmas loop status`.';
}

/** Whether the loop completed. Otherwise it says where things stand. */
async function driveLoop(command: ReviewCommand, options: LoopOptions): Promise<boolean> {
  const review = command.open();
  const { log } = review;
  const { loop: id = '', graph } = runningLoop(log.state)?.start ?? {};
  const file = command.files.graph;
  findLoop(log, id)?.assertOurs();
  try {
    // A loop that has started has its own copy of the graph.
    if (!findLoop(log, id)) requireGraph(command, graph);
    await runLoopInTerminal(command.project, { id, file: findLoop(log, id) ? undefined : file });
  } finally {
    if (findLoop(log, id)) await followLoop(review);
    else await endLoop(review, id, { status: 'cancelled', builders: [], nodes: [] });
  }
  const ended = lastLoop(log.state)?.result;
  if (ended?.status === 'completed') return true;
  const view = await command.view();
  const loop = findLoop(log, id);
  const summary = loop && loopSummary(loop);
  report(options, { id: log.id, ...view, loop: summary }, () =>
    paragraphs(summary && describeLoop(summary, 'terminal'), renderStatus(view)),
  );
  process.exitCode = ended ? 1 : 3;
  return false;
}
