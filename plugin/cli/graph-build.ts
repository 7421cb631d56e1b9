import type { AgentName, Graph } from '../../machines/graph/graph.ts';
import { modelFault, modelId, parseModelFlag } from '../../machines/graph/models.ts';
import { explain, LmasError } from '../../runtime/errors.ts';
import { buildGraph, prepareBuild } from '../../runtime/graphs/build.ts';
import { findProject } from '../../runtime/system/project.ts';
import { oneLine } from '../../runtime/text.ts';
import { defaultAgent } from '../hosts/all.ts';
import { abortOnSignal } from './signals.ts';
import { withAgents } from './with-agents.ts';

export type BuildFlags = { output?: string; force?: boolean; agent?: AgentName; model?: string; variant?: string };

const NO_VALID_ANSWER = 3;

export async function buildFromCli(source: string, flags: BuildFlags): Promise<{ name: string; graph: Graph }> {
  const project = findProject('.');
  const { output, force, variant } = flags;
  const build = prepareBuild({ root: project.root, cwd: process.cwd(), source, output, force });
  const typed = flags.model ? parseModelFlag(flags.model) : {};
  const agentName = flags.agent ?? typed.agent ?? defaultAgent();
  const fault = modelFault(typed, agentName);
  if (fault) throw new LmasError(fault.what, fault.fix);

  const model = { model: modelId(typed), variant };
  const signal = abortOnSignal('Nothing was written.', NO_VALID_ANSWER);
  const graph = await withAgents({ project }, async ({ agents }) => {
    const agent = agents(agentName);
    await agent.check(model);
    signal.throwIfAborted();
    console.error(oneLine(`${agentName} is reading ${source} and the repository. This can take minutes.`));
    return buildGraph(project, build, { agent, folder: project.root, model, signal }).catch((error: unknown) => {
      signal.throwIfAborted();
      const failure = error instanceof LmasError ? error : new LmasError(explain(error), 'Nothing was written.');
      throw Object.assign(failure, { exitCode: NO_VALID_ANSWER });
    });
  });
  return { name: build.destination.name, graph };
}
