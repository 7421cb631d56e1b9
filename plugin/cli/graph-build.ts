import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { Graph } from '../../machines/graph/graph.ts';
import { ModelChoice, type Session } from '../../machines/review/events.ts';
import { explain, LmasError } from '../../runtime/errors.ts';
import { prepareBuild, saveGraph } from '../../runtime/graphs/build.ts';
import { MOST_ANSWERS, proposeGraph, readSource, TURN_TIMEOUT_MS } from '../../runtime/graphs/propose.ts';
import { parseJson } from '../../runtime/json.ts';
import { runPaths } from '../../runtime/runs/paths.ts';
import { startRun } from '../../runtime/runs/start.ts';
import type { RunLog } from '../../runtime/runs/store.ts';
import { viewRun } from '../../runtime/runs/view.ts';
import { awaitRun, cancelRun } from '../../runtime/runs/wait.ts';
import { readText } from '../../runtime/system/files.ts';
import { selfCommand } from '../../runtime/system/process/self.ts';
import { findProject } from '../../runtime/system/project.ts';
import { oneLine } from '../../runtime/text.ts';
import { openCodeAgent } from '../hosts/opencode/agent.ts';

export type BuildOptions = ModelChoice & { output?: string; force?: boolean };

const Result = z.union([z.object({ text: z.string(), graph: Graph }), z.object({ error: z.string() })]);
type Result = z.infer<typeof Result>;

const RESULT_FILE = 'proposal.json';
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];
const NO_VALID_ANSWER = 3;

/** The agent works inside a run, which gives it a deadline, ends its whole process tree and keeps its transcripts. */
export async function buildInRun(source: string, options: BuildOptions): Promise<{ name: string; graph: Graph }> {
  const { output, force, model, variant } = options;
  const project = findProject('.');
  const build = prepareBuild({ root: project.root, cwd: process.cwd(), source, output, force });
  await openCodeAgent.check(project, { model, variant });
  const run = await startRun({
    project,
    command: selfCommand('graph', 'propose', build.source.path, JSON.stringify({ model, variant })),
    cwd: project.root,
    env: process.env,
    timeoutMs: MOST_ANSWERS * TURN_TIMEOUT_MS,
    // OpenCode 2 leaves a turn open on TERM, and its service would resume it.
    stopSignal: 'SIGINT',
  });
  console.error(oneLine(`An agent is reading ${source} and the repository. This can take minutes.`));
  await awaitOrCancel(run);
  const { text, graph } = proposalOf(run);
  saveGraph(build, text);
  return { name: build.name, graph };
}

/** The job of that run. */
export async function propose(source: string, speaker: string): Promise<void> {
  const project = findProject('.');
  const runDir = z.string().parse(process.env.LMAS_RUN_DIR);
  const request = { ...ModelChoice.parse(JSON.parse(speaker)), project, title: 'lmas: graph builder' };
  let resume: Session | undefined;
  const ask = async (prompt: string): Promise<string> => {
    const dir = mkdtempSync(join(runDir, 'turn-'));
    const { text, turn, failure } = await openCodeAgent.takeTurn({ ...request, rights: 'read', dir, prompt, resume });
    if (failure) throw new Error(failure);
    resume = turn.session;
    return text;
  };
  const result = await proposeGraph(ask, project.root, readSource(project.root, source)).catch(
    (error: unknown): Result => ({ error: explain(error) }),
  );
  writeFileSync(join(runDir, RESULT_FILE), JSON.stringify(result), { mode: 0o600 });
  if ('error' in result) process.exitCode = NO_VALID_ANSWER;
}

async function awaitOrCancel(run: RunLog): Promise<void> {
  // A failure to cancel also fails the wait below, which reports it.
  const cancel = (): void => void cancelRun(run).catch(() => {});
  for (const signal of STOP_SIGNALS) process.once(signal, cancel);
  await awaitRun(run);
}

function proposalOf(run: RunLog): { text: string; graph: Graph } {
  const result = parseJson(Result, readText(join(run.dir, RESULT_FILE)));
  if (result && 'text' in result) return result;
  const { status } = viewRun(run);
  const what = result?.error ?? `The agent's run ended as ${status}, and nothing was written.`;
  const where = status === 'FAILED' && !result ? runPaths(run.dir).stderr : run.dir;
  throw new LmasError(what, `For details, see ${where}.`, NO_VALID_ANSWER);
}
