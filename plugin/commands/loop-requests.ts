import { lastSession } from '../../machines/loop/state.ts';
import { answerLoop, cancelLoop, pauseLoop, resumeLoop, retryNode, skipNode } from '../../runtime/loops/requests.ts';
import type { LoopLog } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { openHandoffs } from '../../runtime/runs/session-runs.ts';
import { oneLine } from '../../runtime/text.ts';

/** Something that the user asks of the current loop, in a session or a terminal alike. */
export type LoopRequest = {
  /** As a subcommand of `lmas loop`, and as a slash command. */
  name: string;
  slash: string;
  argument?: 'node' | 'text';
  description: string;
  /** Whether the loop has work to do after it. */
  needsDriver: boolean;
  /** Returns what was done, where the loop's standing does not say it. */
  run(project: Project, log: LoopLog, argument: string): Promise<string | undefined>;
};

export const LOOP_REQUESTS: LoopRequest[] = [
  {
    name: 'pause',
    slash: 'pause-loop',
    description: "Stop the loop's current turn, and wait",
    needsDriver: false,
    run: async (_project, log) => void (await pauseLoop(log)),
  },
  {
    name: 'resume',
    slash: 'resume-loop',
    description: 'Go on with a paused or interrupted loop',
    needsDriver: true,
    run: async (_project, log) => void (await resumeLoop(log)),
  },
  {
    name: 'cancel',
    slash: 'cancel-loop',
    description: 'End the loop for good; the work so far stays',
    needsDriver: false,
    async run(project, log): Promise<string | undefined> {
      const session = log.state.active && lastSession(log.state.active)?.session;
      const jobs = session === undefined ? [] : openHandoffs(project, session);
      await cancelLoop(project, log);
      const running = jobs.filter((job) => job.refresh().state.run.status !== 'done');
      return running.map(({ id }) => `Its job is still running. End it by \`lmas cancel ${id}\`.`).join('\n');
    },
  },
  {
    name: 'retry',
    slash: 'loop-retry',
    argument: 'node',
    description: 'Run a node again, and the nodes that depend on it',
    needsDriver: true,
    async run(project, log, node): Promise<string> {
      return oneLine(`Reopened ${[node, ...(await retryNode(project, log, node))].join(', ')}.`);
    },
  },
  {
    name: 'skip',
    slash: 'loop-skip',
    argument: 'node',
    description: 'Skip a node, and the nodes that have a hard edge from it',
    needsDriver: true,
    async run(project, log, node): Promise<string> {
      await skipNode(project, log, node);
      return oneLine(`Skipped ${node}.`);
    },
  },
  {
    name: 'answer',
    slash: 'loop-answer',
    argument: 'text',
    description: "Answer a node's question or its request for a permission",
    needsDriver: true,
    run: async (_project, log, text) => void answerLoop(log, text),
  },
];
