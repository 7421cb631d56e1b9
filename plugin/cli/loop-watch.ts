import { createInterface } from 'node:readline';
import { LoopEvent } from '../../machines/loop/events.ts';
import type { LoopSummary } from '../../machines/loop/view.ts';
import { LmasError, printError } from '../../runtime/errors.ts';
import type { Step } from '../../runtime/log/event-log.ts';
import { followUntil } from '../../runtime/log/follow.ts';
import { answerLoop, awaitQuiet, pauseLoop, reserveLoop } from '../../runtime/loops/requests.ts';
import { awaitClaim } from '../../runtime/loops/start.ts';
import { type LoopLog, loopStore, loopSummary } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { isAlive } from '../../runtime/system/process/liveness.ts';
import { realWorld } from '../../runtime/system/world.ts';
import type { LoopHost } from '../hosts/opencode/shared/loop-host.ts';
import { standing } from '../render/loop.ts';
import { progressLine } from '../render/loop-progress.ts';

type Watch = {
  /** The first record to show. */
  from: number;
  host(): Promise<LoopHost>;
  /** Pauses the loop. */
  interrupt: AbortSignal;
};

/** Shows a loop's progress, finds it a driver whenever it has none, and asks its questions if there is a terminal. */
export async function watchLoop(project: Project, id: string, { from, host, interrupt }: Watch): Promise<void> {
  const steps: Step[] = [];
  const log = loopStore(project).open(id, { onStep: (step) => step.record.seq >= from && steps.push(step) });
  const pause = (): void => void pauseLoop(log).catch(printError);
  let asked: { text: string; withdraw(): void } | undefined;

  function showProgress(): void {
    for (const { record } of steps.splice(0)) {
      const event = LoopEvent.safeParse(record).data;
      const line = event && progressLine(log.state, event, record.at);
      if (line) console.error(line);
    }
  }

  function showQuestion(summary: LoopSummary): void {
    if (summary.question?.text === asked?.text) return;
    asked?.withdraw();
    asked = summary.question && { text: summary.question.text, withdraw: askPerson(summary, answer, pause) };
  }

  function answer(text: string): void {
    answerLoop(log, text);
    asked = undefined;
  }

  async function look(): Promise<true | undefined> {
    log.refresh();
    showProgress();
    if (!log.exists) throw new LmasError('The loop was cleaned up.', 'Start another by `lmas loop run`.', 1);
    const summary = loopSummary(log);
    if (log.state.loop.value !== 'running' || (summary.question && !process.stdin.isTTY)) return true;
    log.assertOurs();
    showQuestion(summary);
    if (!isAlive(log.state.driver) && !summary.question) await summon(log, await host());
    return undefined;
  }

  if (interrupt.aborted) pause();
  interrupt.addEventListener('abort', pause);
  try {
    await followUntil(realWorld, [log.file], look);
    await awaitQuiet(log);
    showProgress();
  } finally {
    interrupt.removeEventListener('abort', pause);
    asked?.withdraw();
  }
}

async function summon(log: LoopLog, host: LoopHost): Promise<void> {
  if (host.holder) reserveLoop(log, host.holder);
  await host.load(log.state.opening);
  await awaitClaim(log);
}

/** Ctrl-C or Ctrl-D in place of an answer pauses the loop. Returns a function that takes the question back. */
function askPerson(summary: LoopSummary, answer: (text: string) => void, pause: () => void): () => void {
  console.error(standing({ ...summary, next: undefined }, 'terminal'));
  const prompt = summary.question?.kind === 'permission' ? 'Allow it? yes, always, or why not: ' : 'Your answer: ';
  const reader = createInterface({ input: process.stdin, output: process.stderr, prompt });
  const giveUp = (): void => {
    console.error();
    pause();
  };
  const withdraw = (): void => reader.off('close', giveUp).close();
  reader.on('close', giveUp).on('line', (line) => {
    try {
      answer(line);
      withdraw();
    } catch (error) {
      printError(error);
      reader.prompt();
    }
  });
  reader.prompt();
  return withdraw;
}
