import { resolve } from 'node:path';
import { runOrder } from '../../machines/graph/frontier.ts';
import type { Gate, Graph, GraphNode } from '../../machines/graph/graph.ts';
import { Topology } from '../../machines/graph/topology.ts';
import { explain, LmasError } from '../errors.ts';
import type { Project } from '../ports/project.ts';
import { checkCommand } from '../runs/check-command.ts';
import { runPaths } from '../runs/paths.ts';
import { startRun } from '../runs/start.ts';
import { runStore } from '../runs/store.ts';
import { awaitRun, cancelRun } from '../runs/wait.ts';
import { formatDuration } from '../time.ts';
import { missingThing, type Obstacle, obstacleOf } from './cannot-run.ts';
import { cannotFail } from './gate-script.ts';
import { quoted } from './problem.ts';

export type Verdict = 'passes' | 'fails' | 'cannot-run' | 'not-run';

/** One node's gate before any work. `reason` is a clause, and `output` the end of what the command printed. */
export type Trial = {
  node: string;
  command?: string;
  dir?: string;
  verdict: Verdict;
  reason: string;
} & Partial<Output>;

export type TryOptions = {
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  /** Asked once for each command that would be submitted to Slurm. */
  maySubmit(node: GraphNode): Promise<boolean>;
  onStart(node: GraphNode): void;
};

type Output = { exitCode: number | undefined; output: string };
type Judged = Pick<Trial, 'verdict' | 'reason'>;

/** A command that gave no exit code of its own is judged already. */
type Result = Output | (Judged & Partial<Output>);

const OUTPUT_BYTES = 4096;
const NOT_EXECUTABLE = 126;

/** Runs each gate's command in the project as it is now, in the loop's order. Identical gates run once. */
export async function tryGates(project: Project, graph: Graph, options: TryOptions): Promise<Trial[]> {
  const topology = new Topology(graph);
  const exists = (path: string): boolean => project.world.store.exists(resolve(project.root, path));
  const results = new Map<string, Result>();

  const tryGate = async (node: GraphNode): Promise<Judged & Partial<Output>> => {
    const { command, dir = '.', on, sbatch, timeoutMs } = node.gate;
    if (node.skip) return { verdict: 'not-run', reason: 'the node is skipped' };
    if (command === undefined) return judgeFiles(node.gate, exists);
    if (!exists(dir)) return judgeObstacle(missingThing(topology, node.id, 'folder', dir));

    const key = JSON.stringify([command, dir, on, sbatch, timeoutMs]);
    const result = results.get(key) ?? (await runCommand(project, node, command, options));
    results.set(key, result);
    if ('verdict' in result) return result;
    const obstacle = obstacleOf(topology, node.id, result);
    return { ...result, ...(obstacle ? judgeObstacle(obstacle) : judgeExit(command, result)) };
  };

  const trials: Trial[] = [];
  for (const node of runOrder(topology)) {
    trials.push({ node: node.id, command: node.gate.command, dir: node.gate.dir, ...(await tryGate(node)) });
  }
  return trials;
}

function judgeFiles({ filesExist, checklist }: Gate, exists: (path: string) => boolean): Judged {
  const missing = filesExist.find((path) => !exists(path));
  if (missing !== undefined) return { verdict: 'fails', reason: `${quoted(missing)} does not exist yet` };
  if (checklist.length > 0) return { verdict: 'not-run', reason: 'a checklist needs a reviewer' };
  return { verdict: 'passes', reason: filesExist.length > 0 ? 'all its files exist' : 'the node has no gate' };
}

function judgeObstacle({ reason, isWork }: Obstacle): Judged {
  return { verdict: isWork ? 'fails' : 'cannot-run', reason };
}

function judgeExit(command: string, { exitCode }: Output): Judged {
  if (exitCode === 0) return { verdict: 'passes', reason: cannotFail(command) ? 'it can never fail' : 'exit 0' };
  if (exitCode === NOT_EXECUTABLE) return { verdict: 'cannot-run', reason: 'a program is not executable' };
  return { verdict: 'fails', reason: `exit ${exitCode}` };
}

/** The run is an ordinary one while it lasts, so that `lmas list` and `lmas cancel` reach it if this process dies. */
async function runCommand(project: Project, node: GraphNode, command: string, options: TryOptions): Promise<Result> {
  const { dir = '.', on, sbatch, timeoutMs } = node.gate;
  if (on === 'slurm' && !(await options.maySubmit(node))) {
    return { verdict: 'not-run', reason: 'it was not submitted to Slurm; --yes submits it' };
  }
  options.signal.throwIfAborted();
  options.onStart(node);
  const run = await startRun({
    project,
    ...checkCommand(project.world, command, options.env),
    cwd: resolve(project.root, dir),
    on,
    sbatch,
    timeoutMs,
    stopsLeftovers: true,
    isFollowed: true,
    metadata: [['try', node.id]],
  }).catch((error: unknown) => {
    if (error instanceof LmasError) return error;
    throw error;
  });
  if (run instanceof LmasError) return { verdict: 'cannot-run', reason: explain(run) };

  // A failure to cancel also fails the wait below, which reports it.
  const cancel = (): void => void cancelRun(run).catch(() => {});
  options.signal.addEventListener('abort', cancel);
  if (options.signal.aborted) cancel();
  await awaitRun(run);
  options.signal.removeEventListener('abort', cancel);

  const { stdout, stderr } = runPaths(run.dir);
  const tails = [stdout, stderr].map((path) => project.world.store.read(path, -OUTPUT_BYTES)?.toString().trimEnd());
  const output = tails.filter(Boolean).join('\n');
  const { outcome, exitCode, reason = 'it was lost' } = run.state.run.context.ending ?? {};
  runStore(project).remove(run.id);
  options.signal.throwIfAborted();
  if (outcome === 'succeeded' || outcome === 'failed') return { exitCode, output };
  const why = outcome === 'timeout' ? `it did not end within its timeout of ${formatDuration(timeoutMs)}` : reason;
  return { verdict: 'cannot-run', reason: why, output };
}
