import { createInterface } from 'node:readline';
import { LoopEvent } from '../../machines/loop/events.ts';
import { waitsOnlyForUser } from '../../machines/loop/schedule.ts';
import type { LoopSummary } from '../../machines/loop/view.ts';
import { LmasError, printError } from '../../runtime/errors.ts';
import type { Step } from '../../runtime/log/event-log.ts';
import { followUntil } from '../../runtime/log/follow.ts';
import { answerLoop, awaitQuiet } from '../../runtime/loops/requests.ts';
import { loopStore, loopSummary } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { standing } from '../render/loop.ts';
import { progressLine } from '../render/loop-progress.ts';
import { isDetached } from './loop-detach.ts';
import type { TerminalDriver } from './loop-driver.ts';

type Watch = {
  /** The first record to show. */
  from: number;
  driver: TerminalDriver | undefined;
  /** Aborted with a signal's name. That pauses the loop, or only ends the watch if the loop is detached. */
  interrupt: AbortController;
};

/** Shows a loop's progress, drives it whenever nothing else does, and asks its questions if there is a terminal. */
export async function watchLoop(project: Project, id: string, { from, driver, interrupt }: Watch): Promise<void> {
  const steps: Step[] = [];
  const log = loopStore(project).open(id, { onStep: (step) => step.record.seq >= from && steps.push(step) });
  const leave = (): void => interrupt.abort('SIGINT');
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
    asked = summary.question && { text: summary.question.text, withdraw: askPerson(summary, answer, leave) };
  }

  function answer(text: string): void {
    answerLoop(log, text);
    asked = undefined;
  }

  function look(): true | undefined {
    log.refresh();
    showProgress();
    if (!log.exists) throw new LmasError('The loop was cleaned up.', 'Start another by `lmas loop run`.', 1);
    const summary = loopSummary(log);
    if (log.state.loop.value !== 'running' || (waitsOnlyForUser(log.state) && !process.stdin.isTTY)) return true;
    if (interrupt.signal.aborted && isDetached(log)) {
      console.error('Detached. The loop goes on.');
      return true;
    }
    log.assertOurs();
    if (process.stdin.isTTY) showQuestion(summary);
    if (!isDetached(log)) driver?.takeOver(log);
    return undefined;
  }

  const subscribe = (hint: () => void): (() => void) => {
    interrupt.signal.addEventListener('abort', hint);
    return (): void => interrupt.signal.removeEventListener('abort', hint);
  };
  try {
    await followUntil(project.world, [log.file], look, { subscribe });
    await awaitQuiet(log);
    showProgress();
  } finally {
    asked?.withdraw();
  }
}

/** Ctrl-C or Ctrl-D in place of an answer is to `leave`. Returns a function that takes the question back. */
function askPerson(summary: LoopSummary, answer: (text: string) => void, leave: () => void): () => void {
  console.error(standing({ ...summary, next: undefined }, 'terminal'));
  const prompt = summary.question?.kind === 'permission' ? 'Allow it? yes, always, or why not: ' : 'Your answer: ';
  const reader = createInterface({ input: process.stdin, output: process.stderr, prompt });
  const giveUp = (): void => {
    console.error();
    leave();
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
