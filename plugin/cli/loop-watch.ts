import { LoopEvent } from '../../machines/loop/events.ts';
import { waitsOnlyForUser } from '../../machines/loop/schedule.ts';
import { LmasError } from '../../runtime/errors.ts';
import type { Step } from '../../runtime/log/event-log.ts';
import { followUntil } from '../../runtime/log/follow.ts';
import { answerLoop, awaitQuiet } from '../../runtime/loops/requests.ts';
import { loopStore, loopSummary, loopView } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { activityLine, progressLine } from '../render/loop-progress.ts';
import { LoopConsole } from './loop-console.ts';
import { isDetached } from './loop-detach.ts';
import type { TerminalDriver } from './loop-driver.ts';

type Watch = {
  /** The first record to show. */
  from: number;
  driver: TerminalDriver | undefined;
  /** Aborted with a signal's name. That pauses the loop, or only ends the watch if the loop is detached. */
  interrupt: AbortController;
};

/** The activity line shows times to the second. */
const TICK_MS = 1000;

/** Shows a loop's progress, drives it whenever nothing else does, and asks its questions if there is a terminal. */
export async function watchLoop(project: Project, id: string, { from, driver, interrupt }: Watch): Promise<void> {
  const steps: Step[] = [];
  const log = loopStore(project).open(id, { onStep: (step) => step.record.seq >= from && steps.push(step) });
  const screen = new LoopConsole({
    answer: (text, node): void => answerLoop(log, text, node),
    leave: (): void => interrupt.abort('SIGINT'),
  });

  function showProgress(): void {
    for (const { record } of steps.splice(0)) {
      const event = LoopEvent.safeParse(record).data;
      const line = event && progressLine(log.state, event, record.at);
      if (line) screen.print(line);
    }
  }

  function look(): 'halted' | 'detached' | undefined {
    log.refresh();
    showProgress();
    if (!log.exists) throw new LmasError('The loop was cleaned up.', 'Start another by `lmas loop run`.', 1);
    if (log.state.loop.value !== 'running' || (waitsOnlyForUser(log.state) && !process.stdin.isTTY)) return 'halted';
    if (!isDetached(log)) driver?.takeOver(log);
    else if (interrupt.signal.aborted) return 'detached';
    log.assertOurs();
    if (process.stdin.isTTY) screen.ask(loopSummary(log));
    if (process.stderr.isTTY) screen.showActivity(activityLine(loopView(log)));
    return undefined;
  }

  const options = { signal: interrupt.signal, pollMs: process.stderr.isTTY ? TICK_MS : undefined };
  const ending = await followUntil(project.world, [log.file], look, options).finally(() => screen.close());
  if (ending === 'detached') return console.error('Detached. The loop goes on.');
  await awaitQuiet(log);
  showProgress();
}
