import { join } from 'node:path';
import type { Gate } from '../../machines/graph/graph.ts';
import type { Handoff } from '../../machines/handoff/events.ts';
import type { Check } from '../../machines/node/concerns/concern.ts';
import type { RunResult } from '../../machines/node/events.ts';
import { missingProgram } from '../graphs/gate-script.ts';
import { ROLE_VARIABLE } from '../ports/agent.ts';
import { checkCommand } from '../runs/check-command.ts';
import { runPaths } from '../runs/paths.ts';
import { outputTail } from '../runs/prompts.ts';
import { startRun } from '../runs/start.ts';
import { type RunLog, runStore } from '../runs/store.ts';
import { elapsedMs, lastOutputAt, viewRun } from '../runs/view.ts';
import { type LoopContext, unswap, workspaceAt } from './context.ts';
import { type Driver, usersEnvironment } from './driver.ts';
import { markDelivered, resultOf } from './jobs.ts';

export type Command = Pick<Gate, 'command' | 'dir' | 'timeoutMs' | 'on' | 'sbatch'>;

/** A gate's or a setup's command, under a run id that the log has already. With no `folder` it runs in the user's tree. */
export type CheckRun = { id: string; command: Command; node?: string; folder?: string; swap?: () => Promise<Check[]> };

type Runner = LoopContext & Partial<Pick<Driver, 'parent' | 'liveness'>>;

const OUTPUT_BYTES = 4096;
const SEARCHED_BYTES = 1024 * 1024;
const SETUP_MS = 3_600_000;

export function setupCommand(command: string | undefined): Command {
  return { command, timeoutMs: SETUP_MS, on: 'local', sbatch: [] };
}

/** Starts the run unless that was done, and gives its result once it has one. Swapped checks are back by then. */
export async function runCheck(runner: Runner, check: CheckRun): Promise<(RunResult & { ms: number }) | undefined> {
  const known = runStore(runner.project).open(check.id);
  const run = known.isReadable ? known : await start(runner, check);
  const result = await resultOf(run, report);
  if (!result) return undefined;
  if (check.swap) await unswap(runner, check.folder, check.id);
  if (runner.liveness) await markDelivered(run, runner.liveness.token);
  const ms = run.isReadable ? elapsedMs(viewRun(run)) : 0;
  return { ...(result.outcome === 'succeeded' ? unlessUnchecked(run, check.command, result) : result), ms };
}

/** `! rg TODO` exits 0 where there is no rg, but has checked nothing. */
function unlessUnchecked({ world, dir }: RunLog, { command = '' }: Command, passed: RunResult): RunResult {
  const errors = world.store.read(runPaths(dir).stderr, -SEARCHED_BYTES) ?? '';
  const program = missingProgram(command, 0, `${passed.report}\n${errors}`);
  if (!program) return passed;
  return { run: passed.run, outcome: 'failed', report: `Reason: sh: ${program}: command not found\n${passed.report}` };
}

async function start(
  runner: Runner,
  { id, command: { command = '', dir = '', ...how }, node, folder, swap }: CheckRun,
): Promise<RunLog> {
  const { project, log } = runner;
  const workspace = workspaceAt(runner, folder);
  const env = await environmentOf(runner, folder);
  if (swap) await workspace.swap(id, await swap());
  return startRun({
    project,
    id,
    format: log.format,
    ...checkCommand(project.world, command, env),
    cwd: join(workspace.folder, dir),
    on: how.on,
    sbatch: how.sbatch,
    timeoutMs: how.timeoutMs,
    stopsLeftovers: true,
    isFollowed: true,
    metadata: [['loop', log.id], ...(node === undefined ? [] : [['node', node] as [string, string]])],
    handoff: handoffOf(runner),
  });
}

async function environmentOf(runner: Runner, folder: string | undefined): Promise<NodeJS.ProcessEnv> {
  const { project, workspaces } = runner;
  // A gate runs code that the node wrote, so it is marked as a role's process and cannot steer the loop.
  const env: NodeJS.ProcessEnv = { ...(await usersEnvironment(runner)), [ROLE_VARIABLE]: project.root };
  return folder === undefined ? env : workspaces.at(folder).environment(env);
}

/** A gate wakes no session. It has a handoff so that its end makes a host load a project that it had unloaded. */
function handoffOf({ parent, log, liveness }: Runner): Handoff | undefined {
  if (!parent) return undefined;
  const address = { ...parent.handoff.address, gateOf: log.id };
  return { ...parent.handoff, session: log.id, directory: log.state.opening.directory, home: liveness?.token, address };
}

function report(run: RunLog): string {
  const reason = run.state.run.context.ending?.reason;
  const where = lastOutputAt(run) ? `All of its output is in stdout.log and stderr.log in ${run.dir}` : '';
  const output = (outputTail(run, OUTPUT_BYTES) + where).trimEnd();
  return reason ? `Reason: ${reason}\n${output}` : output;
}
