import { liveSessions } from '../../machines/loop/state.ts';
import { listNames } from '../../machines/node/concerns/concern.ts';
import { LmasError } from '../../runtime/errors.ts';
import type { LoopContext } from '../../runtime/loops/context.ts';
import { openJobs } from '../../runtime/loops/jobs.ts';
import {
  acceptNode,
  answerLoop,
  cancelLoop,
  pauseLoop,
  resumeLoop,
  retryNode,
  settleUndriven,
  skipNode,
} from '../../runtime/loops/requests.ts';
import { findLoop, graphPath, isGraphChanged, requireWritable } from '../../runtime/loops/store.ts';
import { finishUndo, undoNode } from '../../runtime/loops/undo.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { joinLines, oneLine } from '../../runtime/text.ts';
import { describeUndo } from '../render/loop-undo.ts';
import type { Confirm } from './graph-go-ahead.ts';
import { loopContext } from './loop-context.ts';
import { takeUpGraph } from './loop-start.ts';
import { requireUser } from './user-only.ts';

export type RequestArguments = { node?: string; text?: string; confirm?: Confirm };

/** Something that the user asks of a loop, in a session, a terminal or the web view alike. */
export type LoopRequest = {
  /** As a subcommand of `lmas loop`, and as a slash command. */
  name: string;
  slash: string;
  usage: '' | 'NODE' | 'NODE [TEXT]' | '[--node NODE] TEXT' | '[--yes]';
  description: string;
  /** Its arguments in the help's example. */
  example?: string;
  /** Whether the loop has work to do after it. */
  needsDriver: boolean;
  /** Returns what was done, where the loop's status does not say it. */
  run(context: LoopContext, args: RequestArguments): Promise<string | undefined>;
};

const REQUESTS: LoopRequest[] = [
  {
    name: 'pause',
    slash: 'pause-loop',
    usage: '',
    description: "Stop the loop's running turns, and wait",
    needsDriver: false,
    run: async ({ log }) => void (await pauseLoop(log)),
  },
  {
    name: 'resume',
    slash: 'resume-loop',
    usage: '',
    description: 'Go on with a paused or interrupted loop',
    needsDriver: true,
    run: async (context) => void (await resumeLoop(context)),
  },
  {
    name: 'cancel',
    slash: 'cancel-loop',
    usage: '',
    description: 'End the loop for good; the work so far stays',
    needsDriver: false,
    run: async (context) => void (await cancelLoop(context)),
  },
  {
    name: 'retry',
    slash: 'loop-retry',
    usage: 'NODE [TEXT]',
    description: 'Run a node again, with your hint, and the nodes that depend on it',
    example: 'export "The header row is required"',
    needsDriver: true,
    async run(context, { node = '', text }): Promise<string> {
      return oneLine(`Reopened ${[node, ...(await retryNode(context, node, text?.trim()))].join(', ')}.`);
    },
  },
  {
    name: 'skip',
    slash: 'loop-skip',
    usage: 'NODE',
    description: 'Skip a node, and the nodes that have a hard edge from it',
    example: 'publish',
    needsDriver: true,
    async run(context, { node = '' }): Promise<string> {
      await skipNode(context, node);
      return oneLine(`Skipped ${node}.`);
    },
  },
  {
    name: 'answer',
    slash: 'loop-answer',
    usage: '[--node NODE] TEXT',
    description: "Answer a node's question or its request for a permission",
    example: '--node export "Use semicolons"',
    needsDriver: true,
    run: async ({ log }, { node, text = '' }) => void answerLoop(log, text, node),
  },
  {
    name: 'accept',
    slash: 'loop-accept',
    usage: 'NODE',
    description: "Accept a node's concerns",
    example: 'rename-api',
    needsDriver: false,
    async run({ log }, { node = '' }): Promise<string> {
      return oneLine(`Accepted ${listNames(acceptNode(log, node).map(({ kind }) => kind))} of ${node}.`);
    },
  },
  {
    name: 'undo',
    slash: 'loop-undo',
    usage: 'NODE',
    description: "Take back a node's changes, and keep later edits",
    example: 'export',
    needsDriver: false,
    async run(context, { node = '' }): Promise<string> {
      const undone = await undoNode(context, node);
      const { conflicts } = undone;
      if (conflicts.length > 0) {
        const what = `Nothing was undone: later edits conflict with taking back ${node} in ${listNames(conflicts)}.`;
        throw new LmasError(
          what,
          'Undo the later nodes first, or edit the files by hand with the help of `lmas loop diff`.',
        );
      }
      return describeUndo(node, undone, context.project.root);
    },
  },
  {
    name: 'amend',
    slash: 'loop-amend',
    usage: '[--yes]',
    description: "Take up the loop's edited graph, and keep the work that still holds",
    needsDriver: true,
    async run(context, { confirm }): Promise<string> {
      const { log } = context;
      if (isGraphChanged(log) || !log.world.store.exists(graphPath(log)))
        return (await takeUpGraph(context, { confirm, trustsJobs: true })).join('\n');
      return oneLine(`Nothing was changed: the loop has ${log.state.opening.file.path} as it is.`);
    },
  },
];

export const LOOP_REQUESTS: LoopRequest[] = REQUESTS.map(namingLeftJobs);

/** A request that takes a node off its work leaves the node's jobs running, and nothing else would tell the user. */
function namingLeftJobs(request: LoopRequest): LoopRequest {
  async function run(context: LoopContext, args: RequestArguments): Promise<string | undefined> {
    const jobs = liveSessions(context.log.state).flatMap(({ session }) => openJobs(context.project, session));
    const done = await request.run(context, args);
    const left = jobs.filter(
      (job) => job.refresh().state.run.status !== 'done' && job.state.handoff?.status === 'done',
    );
    const lines = left.map(({ id }) => `Its job is still running. End it by \`lmas cancel ${id}\`.`);
    return joinLines(done, ...lines) || undefined;
  }
  return { ...request, run };
}

/** The loop that a request is for: the one with the id `typed`, or else the latest. */
export async function loopToSteer(project: Project, typed?: string): Promise<LoopContext> {
  requireUser(project);
  const context = loopContext(project, requireWritable(project, findLoop(project, typed)));
  await repairTree(context);
  return context;
}

/** Finishes what a process that died left half done in the user's tree: swapped checks, or an undo. */
export async function repairTree(context: LoopContext): Promise<void> {
  if (context.log.readOnly) return;
  await settleUndriven(context);
  await finishUndo(context);
}
