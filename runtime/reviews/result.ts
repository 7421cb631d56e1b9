import { baseline } from '../../machines/review/authorship.ts';
import type { Turn } from '../../machines/review/events.ts';
import {
  agentOf,
  authorization,
  isProved,
  ofKind,
  type Round,
  type Step,
  type StepOf,
} from '../../machines/review/history.ts';
import { localTime } from '../time.ts';
import { artifacts, filesOf, type OpenReview, type ReviewLog, stepDir } from './store.ts';

const MODES = { plan: 'review', graph: 'graph', build: 'build', proof: 'proof', inspection: 'inspect' };
const TAIL_BYTES = 4000;

/** A step's `result.json`, with the field names of openclaude-loop. What is not known is null. */
export function resultOf(review: OpenReview, step: Step): object {
  const { project, log } = review;
  const { start, result, failure } = step;
  const endedAt = (result ?? failure)?.at;
  const before = { ...log.state, entries: log.state.entries.slice(0, log.state.entries.indexOf(step) + 1) };
  const fields = {
    status:
      endedAt === undefined
        ? 'running'
        : result || (failure?.timedOut && step.kind === 'proof')
          ? 'completed'
          : 'failed',
    mode: MODES[step.kind],
    review: log.id,
    run_id: start.run,
    round: ofKind(before.entries, step.kind).filter((other) => other === step || other.result).length,
    repo: project.root,
    plan: filesOf(review).plan,
    plan_sha256: start.plan,
    builder: authorization(before)?.builder,
    base: baseline(before)?.head,
    snapshot:
      'tree' in start ? { sha256: step.kind === 'build' ? (step.result?.tree ?? start.tree) : start.tree } : undefined,
    started_at: localTime(start.at),
    elapsed_seconds: endedAt && (endedAt - start.at) / 1000,
    artifacts: stepDir(log, step),
    ...(step.kind === 'proof' ? proofFields(log, step) : roundFields(step)),
    ...(result && 'concerns' in result && { concerns: result.concerns }),
    ...(failure && { error: failure.error }),
    ...(failure?.unverified && { unverified_response: failure.unverified }),
  };
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, value ?? null]));
}

export function outputTails(log: ReviewLog, step: Step): { stdout_tail: string; stderr_tail: string } {
  const { stdout, stderr } = artifacts(log, step);
  // A running step's output has not been cleared of secrets yet.
  const tail = (file: string): string =>
    (step.result ?? step.failure) ? (log.world.store.read(file, -TAIL_BYTES)?.toString() ?? '') : '';
  return { stdout_tail: tail(stdout), stderr_tail: tail(stderr) };
}

function proofFields(log: ReviewLog, step: StepOf<'proof'>): object {
  const results = step.result?.results;
  return {
    command: step.start.commands.join('\n'),
    commands: results?.map(({ command, exitCode }) => ({ command, exit_code: exitCode })),
    exit_code: results && (results.find(({ exitCode }) => exitCode !== 0)?.exitCode ?? 0),
    timed_out: step.failure?.timedOut ?? false,
    passed: isProved(step),
    changed_files: step.result?.changedFiles,
    saved_edits: (step.result ?? step.failure)?.saved,
    ...outputTails(log, step),
  };
}

function roundFields(step: Round): object {
  const { start, result, failure } = step;
  const turn = (result ?? failure)?.turn;
  const inspector = 'inspector' in start ? start.inspector : undefined;
  return {
    provider: agentOf(step),
    host: 'claude',
    inspector,
    requested_model: start.model,
    requested_variant: start.variant,
    proof_command: 'commands' in start ? start.commands.join('\n') : undefined,
    resumed_from: 'resume' in start ? start.resume?.id : undefined,
    ...('fresh' in start && { fresh: start.fresh }),
    ...(turn && turnFields(turn)),
    ...(result && 'response' in result && { response: result.response }),
    ...(result && 'report' in result && { response: result.report }),
    ...(result && 'graph' in result && { graph_sha256: result.graph }),
  };
}

function turnFields(turn: Turn): object {
  return {
    cli_version: turn.version,
    executable: turn.executable,
    agent: turn.profile?.name,
    permission_profile_sha256: turn.profile?.sha256,
    session_id: turn.session?.id,
    observed_models: turn.models,
    session_outcome: turn.outcome,
    session_directory: turn.session?.directory,
    assistant_messages: turn.messages,
    tokens: turn.tokens,
    cost_usd: turn.costUsd,
  };
}
