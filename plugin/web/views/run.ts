import { partOf } from '../../../runtime/runs/contents.ts';
import { runPaths } from '../../../runtime/runs/paths.ts';
import type { RunLog } from '../../../runtime/runs/store.ts';
import { lastProgress, type RunView, viewRun } from '../../../runtime/runs/view.ts';
import { inProject } from '../../commands/projects.ts';
import { displayCommand } from '../../render/run-list.ts';
import { findPlace, type Heading, headingOf, requireReadable, type ViewRequest } from './place.ts';
import { reviewStepTitle } from './review-step.ts';

type RunData = Omit<RunView, 'seenAt' | 'queue'> & {
  heading: Heading;
  /** Says more than the command, for a review's step. */
  title?: string;
  isService: boolean;
  cwd: string;
  deadline?: number;
  progress?: string;
  slurm?: { jobId?: string; state?: string; reason?: string };
  /** The agent's session that it wakes. */
  session?: { agent: string; id: string };
  partOf?: string;
  metadata: [string, string][];
  /** What the user has to do, if it waits for them or its end is not recorded. */
  todo?: { why: string; command: string };
};

export async function runView(request: ViewRequest): Promise<{ data: RunData; paths: string[] }> {
  const place = findPlace(request, 'run');
  const work = place.logs.open(place.id);
  const log = requireReadable(work.log) as RunLog;
  const { created, run } = log.state;
  const { seenAt: _now, queue, ...view } = viewRun(log);
  const { phase, owed, next } = await work.status();
  const isStuck = phase === 'waiting' || (view.status === 'LOST' && view.endedAt === undefined);
  const data: RunData = {
    ...view,
    heading: headingOf(place, log),
    command: displayCommand(view.command),
    title: reviewStepTitle(place),
    isService: Boolean(created.service),
    cwd: created.cwd,
    deadline: created.deadline,
    progress: lastProgress(log),
    slurm:
      created.on === 'slurm'
        ? { jobId: run.context.jobId ?? queue?.jobId, state: queue?.state, reason: queue?.trouble ?? queue?.waitingFor }
        : undefined,
    session: created.handoff && { agent: created.handoff.adapter, id: created.handoff.session },
    partOf: partOf(log),
    metadata: created.metadata,
    todo:
      isStuck && owed && next ? { why: `Still owed: ${owed}.`, command: inProject(place.project, next) } : undefined,
  };
  return { data, paths: [log.file, runPaths(log.dir).progress] };
}
