import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { LoopEvent } from '../../machines/loop/events.ts';
import type { NodeState } from '../../machines/loop/state.ts';
import { failure } from '../../machines/node/verdicts.ts';
import { outputTail } from '../runs/prompts.ts';
import { startRun } from '../runs/start.ts';
import { type RunLog, runStore } from '../runs/store.ts';
import { checkCommand } from '../system/process/check-command.ts';
import type { DrivenLoop } from './driver.ts';
import { gateHandoff, markDelivered, resultOf } from './jobs.ts';

const OUTPUT_BYTES = 4096;

export function findFiles({ log }: DrivenLoop, node: NodeState): LoopEvent {
  const missing = node.spec.gate.filesExist.filter((path) => !existsSync(resolve(log.state.opening.root, path)));
  if (missing.length === 0) return { type: 'files.found', node: node.spec.id };
  return failure(node, 'files', `Missing: ${missing.join(', ')}`);
}

/** Starts the gate's command under the run id in the log, unless that was done, and gives its result once it has one. */
export async function runGate(driven: DrivenLoop, { spec, snapshot }: NodeState): Promise<LoopEvent | undefined> {
  const { project, log, parent } = driven;
  const id = snapshot.context.gate?.run ?? '';
  let run = runStore(project).open(id);
  if (!run.isReadable) {
    const env = (await parent?.environment(log.state.opening.session)) ?? process.env;
    run = await startRun({
      project,
      id,
      command: checkCommand(spec.gate.command ?? '', env),
      cwd: log.state.opening.root,
      env,
      on: spec.gate.on,
      sbatch: spec.gate.sbatch,
      timeoutMs: spec.gate.timeoutMs,
      metadata: [
        ['loop', log.id],
        ['node', spec.id],
      ],
      handoff: gateHandoff(driven),
    });
  }
  const result = await resultOf(run, gateReport);
  if (!result) return undefined;
  await markDelivered(run, driven.liveness.token);
  return { type: 'gate.ended', node: spec.id, ...result };
}

function gateReport({ dir, state }: RunLog): string {
  const reason = state.run.context.ending?.reason;
  const output = `${outputTail(dir, OUTPUT_BYTES)}All of its output is in stdout.log and stderr.log in ${dir}`;
  return reason ? `Reason: ${reason}\n${output}` : output;
}
