import { join } from 'node:path';
import type { Typed } from '../../machines/log-definition.ts';
import { isOpen } from '../../machines/loop/state.ts';
import type { EventLog } from '../../runtime/log/event-log.ts';
import type { LogStore } from '../../runtime/log/store.ts';
import { type LoopLog, loopStore } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { reviewStore } from '../../runtime/reviews/store.ts';
import { type RunLog, runStore } from '../../runtime/runs/store.ts';
import { viewRun } from '../../runtime/runs/view.ts';
import { savedWebhook } from '../../runtime/runs/webhook.ts';
import { displayCommand } from '../render/run-list.ts';

/** A log that is not this user's, and what lmas would do for it if it were. */
export type ForeignLog = { id: string; kind: 'run' | 'loop' | 'review'; wouldRun: string[] };

export function foreignLogs(project: Project): ForeignLog[] {
  return [
    ...foreignIn(loopStore(project), loopWouldRun),
    // A review takes a step only when a command asks for it.
    ...foreignIn(reviewStore(project), () => []),
    ...foreignIn(runStore(project), runWouldRun),
  ];
}

export function adoptLogs(project: Project, logs: ForeignLog[]): void {
  const stores = { run: runStore(project), loop: loopStore(project), review: reviewStore(project) };
  // Runs first, so that a loop never finds itself adopted and its jobs not.
  for (const { id, kind } of logs.toReversed()) {
    stores[kind].adopt(id);
    if (kind === 'run') detachFromOriginal(stores.run.open(id));
  }
}

function foreignIn<Opening extends Typed, Event extends Typed, State>(
  store: LogStore<Opening, Event, State>,
  wouldRun: (log: EventLog<Opening, Event, State>) => string[],
): ForeignLog[] {
  const here = store.world.store.resolve(store.dir) ?? store.dir;
  return (
    store
      .ids()
      .map((id) => store.open(id))
      // A link leads to another project's log, which is adopted there.
      .filter((log) => log.readOnly?.kind === 'copied' && log.dir === join(here, log.id))
      .map((log) => ({ id: log.id, kind: log.definition.kind, wouldRun: wouldRun(log) }))
  );
}

/** Every command is listed, those of finished nodes too: a retry or a last check of the gates runs them again. */
function loopWouldRun(log: LoopLog): string[] {
  const { graph, file } = log.state.opening;
  const when = isOpen(log.state) ? 'goes on with' : 'has ended, but a retry would go on with';
  return [
    `The loop ${when} the tasks and prompts that it recorded from ${file.path}:`,
    ...(graph.policy.setup ? [`setup: ${graph.policy.setup}`] : []),
    ...graph.nodes.flatMap(({ id, description, gate }) => [
      `task ${id}: ${description}`,
      ...(gate.command ? [`gate ${id}: ${gate.command}`] : []),
    ]),
    ...webhookOf(log),
  ];
}

/** A run's own command is never started again. */
function runWouldRun(log: RunLog): string[] {
  const { created, handoff } = log.state;
  const command = displayCommand(viewRun(log).command);
  const wake = `Wakes ${created.handoff?.adapter} session ${created.handoff?.session} with the result of: ${command}`;
  return [...(handoff?.status === 'active' ? [wake] : []), ...webhookOf(log)];
}

function webhookOf(log: LoopLog | RunLog): string[] {
  const url = savedWebhook(log);
  // The rest of a webhook's URL is its password.
  return url && URL.canParse(url) ? [`Posts its result to ${new URL(url).host}`] : [];
}

/** A job that was running when its project was copied is still the original's, and must not be signalled from here. */
function detachFromOriginal(log: RunLog): void {
  const { world, dir, state } = log;
  const job = world.jobs.observe(dir);
  if (state.created.on === 'slurm' || job.isSupervised || job.exit) return;
  const reason = 'it had not ended when its log was copied here';
  log.offer({ type: 'run.ended', outcome: 'lost', endedAt: world.clock.now(), reason });
}
