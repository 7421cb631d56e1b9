import type { ResultBlock } from '../../machines/result-block.ts';
import { listPaths } from '../../machines/review/chain.ts';
import type { ReviewEvent, Turn } from '../../machines/review/events.ts';
import { type Round, runningStep, type Step, type StepOf } from '../../machines/review/history.ts';
import { runLimitMs } from '../../machines/review/limits.ts';
import { RESULT_TAG, readVerdict, type Verdict } from '../../machines/review/verdict.ts';
import { whyUnanswered } from '../agents/run-turn.ts';
import { explain } from '../errors.ts';
import { crashPoint } from '../log/crash-point.ts';
import type { Agents, TurnState } from '../ports/agent.ts';
import { renderAsset } from '../template.ts';
import { clip } from '../text.ts';
import { concernsAtInspection } from './concerns.ts';
import { Conversation } from './conversation.ts';
import { writeBlankAnswers } from './feedback.ts';
import { promptFor } from './prompts.ts';
import { prove } from './proof.ts';
import { type Failure, failed, settleReview, stopOf, tidyUp, timedOut } from './settle.ts';
import { artifacts, filesOf, type OpenReview, stepDir } from './store.ts';
import { currentTree, workspaceOf } from './tree.ts';

const LONGEST_REPORT = 4000;

type Outcome = ReviewEvent | Failure;
type Answer = Extract<TurnState, { is: 'answered' }>;

/**
 * The body of a step's run: does the step and records its outcome, whether or not anyone is waiting for it.
 * `signal` says that the run has been told to stop.
 */
export async function work(review: OpenReview, run: string, agents: Agents, signal?: AbortSignal): Promise<void> {
  const { log } = review;
  log.assertOurs();
  const step = runningStep(log.state);
  if (step?.start.run !== run) return;
  log.migrate();
  const { store } = log.world;
  store.makeFolder(stepDir(log, step));
  store.touch(artifacts(log, step).stdout);
  store.touch(artifacts(log, step).stderr);
  const outcome =
    step.kind === 'proof'
      ? unlessStopped(await prove(review, step).catch(asFailure), whyStopped(review, step))
      : await holdRound(review, step, new Conversation(review, step, agents, signal));
  const saved = await tidyUp(review, step);
  crashPoint('before:step.ended');
  const isRecorded = log.offer(
    'type' in outcome ? outcome : await failed(review, step, { ...outcome, saved: outcome.saved ?? saved }),
  );
  if (isRecorded && 'response' in outcome && outcome.response.verdict === 'REVISE') {
    writeBlankAnswers(review, step, outcome.response.findings);
  }
  await settleReview(review);
}

async function holdRound(review: OpenReview, step: Round, conversation: Conversation): Promise<Outcome> {
  conversation.prepare();
  const done = await perform(review, step, conversation).catch(asFailure);
  const turn = await conversation.end();
  const outcome = typeof done === 'function' ? done(turn) : { ...done, turn };
  const stop = whyStopped(review, step);
  const said = conversation.providerError && ` The provider's last error: ${conversation.providerError}`;
  return unlessStopped(outcome, stop && { ...stop, error: stop.error + (said ?? '') });
}

/** A run's timer sends its signal before the log records it, so the deadline is checked too. */
function whyStopped(review: OpenReview, step: Step): Failure | undefined {
  const isLate = review.log.world.clock.now() >= step.start.at + runLimitMs(step.start);
  return stopOf(review, step) ?? (isLate ? timedOut(step) : undefined);
}

/** A command that is told to stop may exit with 0, and may do so before the signal has reached this process. */
function unlessStopped(outcome: Outcome, stop: Failure | undefined): Outcome {
  if (!stop) return outcome;
  if (!('type' in outcome)) return { ...outcome, ...stop };
  return {
    ...stop,
    turn: 'turn' in outcome ? outcome.turn : undefined,
    saved: 'saved' in outcome ? outcome.saved : undefined,
    unverified: 'response' in outcome ? outcome.response : undefined,
  };
}

/** The result waits for the record of the turns, which is complete only when the conversation has ended. */
type Performed = Failure | ((turn: Turn) => ReviewEvent);

async function perform(review: OpenReview, step: Round, conversation: Conversation): Promise<Performed> {
  const { run } = step.start;
  if (step.kind === 'build') return build(review, step, conversation);
  const before = step.kind === 'inspection' ? step.start.tree : await currentTree(review);
  const whyVoid = async (): Promise<string | undefined> => planEdit(review, step) ?? (await treeEdit(review, before));
  if (step.kind === 'graph') {
    const graph = await (await import('./graph.ts')).makeGraph(review, step, async (prompt) => {
      const { texts } = answerOf(await conversation.ask(prompt));
      const error = await whyVoid();
      if (error) throw new Error(error);
      return texts.join('\n');
    });
    return (turn) => ({ type: 'graph.built', run, turn, graph });
  }
  const concerns = step.kind === 'inspection' ? await concernsAtInspection(review, step) : [];
  const block = await askForVerdict(conversation, await promptFor(review, step, conversation, concerns));
  const error = await whyVoid();
  if (error) return { error, unverified: block.ok ? block.value : undefined };
  if (!block.ok) return { error: `It gave no valid verdict in two sessions. ${block.problem}` };
  return (turn) => ({ type: `${step.kind}.judged`, run, turn, response: block.value, concerns });
}

/** A malformed answer is asked for again, and then all is done once more in a fresh session. */
async function askForVerdict(conversation: Conversation, prompt: string): Promise<ResultBlock<Verdict>> {
  const read = ({ texts, isCutOff }: Answer): ResultBlock<Verdict> =>
    readVerdict(texts.join('\n'), { prompt, isCutOff });
  const askTwice = async (first: TurnState): Promise<ResultBlock<Verdict>> => {
    const block = read(answerOf(first));
    if (block.ok) return block;
    const again = renderAsset('runtime/reviews/prompts/again.md', { problem: block.problem, tag: RESULT_TAG });
    return read(answerOf(await conversation.ask(again)));
  };
  const first = await conversation.ask(prompt);
  // The prompt holds the plan and the open findings, so a session that has outgrown its model can be left behind.
  const block = first.is === 'failed' && first.cause === 'overflow' ? undefined : await askTwice(first);
  if (block?.ok) return block;
  conversation.startAfresh();
  return askTwice(await conversation.ask(prompt));
}

async function build(review: OpenReview, step: StepOf<'build'>, conversation: Conversation): Promise<Performed> {
  const state = await conversation.ask(await promptFor(review, step, conversation));
  const { head } = await workspaceOf(review).status();
  if (head !== step.start.head) return { error: `HEAD moved to ${head} during the build, which may not commit.` };
  const report = clip(answerOf(state).texts.at(-1) ?? '', LONGEST_REPORT);
  const error = planEdit(review, step);
  if (error) return { error };
  const tree = await currentTree(review);
  return (turn) => ({ type: 'build.ended', run: step.start.run, turn, tree, report });
}

function answerOf(state: TurnState): Answer {
  if (state.is === 'answered') return state;
  throw new Error(`The agent gave no answer: ${whyUnanswered(state)}.`);
}

function asFailure(error: unknown): Failure {
  return { error: explain(error) };
}

function planEdit(review: OpenReview, { start }: Step): string | undefined {
  const isSame = review.ports.files.hash(filesOf(review).plan) === start.plan;
  return isSame ? undefined : 'The plan was edited while the round ran.';
}

async function treeEdit(review: OpenReview, before: string): Promise<string | undefined> {
  const workspace = workspaceOf(review);
  const paths = workspace.changedPaths(before, await workspace.snapshot());
  return paths.length > 0 ? `The code changed while the round ran: ${listPaths(paths)}.` : undefined;
}
