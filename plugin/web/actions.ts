import * as z from 'zod';
import { LmasError } from '../../runtime/errors.ts';
import { loopStore, loopSummary } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { settleRun } from '../../runtime/runs/settle.ts';
import { runStore } from '../../runtime/runs/store.ts';
import { viewRun } from '../../runtime/runs/view.ts';
import { cancelRun } from '../../runtime/runs/wait.ts';
import { LOOP_REQUESTS, loopToSteer } from '../commands/loop-requests.ts';
import { requireUser } from '../commands/user-only.ts';
import { refuseSandbox } from '../hosts/all.ts';
import { reloadDriver } from '../hosts/opencode/v2/reload-driver.ts';
import { type Answer, answerWith } from './answer.ts';
import { masker } from './mask.ts';
import { findPlace, type Place, projectOfLoop } from './views/place.ts';

export const Action = z.object({
  project: z.string(),
  id: z.string(),
  action: z.enum(['answer', 'pause', 'resume', 'retry', 'skip', 'accept', 'undo', 'cancel']),
  node: z.string().optional(),
  text: z.string().optional(),
  /** For an answer: the question as the page showed it. */
  question: z.string().optional(),
});
export type Action = z.infer<typeof Action>;

/** Does what the CLI's command of the same name does. The data is a `message`, if there is something to add. */
export function act(projects: Project[], action: Action): Promise<Answer> {
  return answerWith(projects, action.project, async () => {
    const place = findPlace({ projects, ...action });
    if (place.isArchived) throw new LmasError(`${place.id} is archived.`, 'It can only be read.');
    if (place.kind === 'loop') return { data: { message: await steerLoop(place, action) } };
    if (place.kind === 'run' && action.action === 'cancel') return { data: { message: await stopRun(place) } };
    throw new LmasError(`A ${place.kind} has no action "${action.action}".`, 'Reload the page.');
  });
}

async function steerLoop(place: Place, { action, node, text, question }: Action): Promise<string | undefined> {
  const project = projectOfLoop(place, loopStore(place.project).open(place.id, { through: 0 }));
  const context = await loopToSteer(project, place.id);
  if (action === 'answer') {
    // A yes to one request for a permission must never reach the next one.
    const asked = loopSummary(context.log.refresh()).questions.find((each) => each.node === node);
    if (!asked || masker([place.project])(asked.text) !== question)
      throw new LmasError(`Nothing was sent: ${node} no longer asks that.`, 'Read what it asks now, if anything.');
  }
  const message = await LOOP_REQUESTS.find(({ name }) => name === action)?.run(context, { node, text });
  await reloadDriver(context.log);
  return message;
}

async function stopRun({ project, id }: Place): Promise<string> {
  requireUser(project);
  refuseSandbox(process.env);
  const log = runStore(project).open(id);
  await settleRun(log);
  await cancelRun(log);
  const { status } = viewRun(log);
  return status === 'CANCELLED' ? 'The run is cancelled.' : `The run is ${status}.`;
}
