import { parseArgs } from 'node:util';
import { AgentName } from '../../machines/graph/graph.ts';
import { modelId } from '../../machines/graph/models.ts';
import { explain, LmasError } from '../../runtime/errors.ts';
import { type Build, buildGraph, prepareBuild } from '../../runtime/graphs/build.ts';
import type { GraphRequest } from '../../runtime/graphs/destination.ts';
import { printable } from '../../runtime/text.ts';
import { describeBuild } from '../render/graph-preview.ts';
import type { Invocation, SlashCommand } from './slash-command.ts';

const USAGE = 'SOURCE [--output FILE] [--force] [--agent opencode|claude|codex]';

export const GRAPH_BUILD: SlashCommand = {
  name: 'todolist-loop-build',
  description: `Generate a task graph from a plan: ${USAGE}`,
  async run(call: Invocation): Promise<undefined> {
    const { project, directory, session, parent } = call;
    const { agent = 'opencode', ...files } = parseArguments(call.args);
    const build = prepareBuild({ root: project.root, cwd: directory, ...files });
    await parent.tell(session, printable(`An agent is reading ${build.source.name}. This chat stays free.`));
    // The command returns now, as the agent takes minutes. If the session is gone by then, there is nobody to tell.
    void propose(call, build, agent)
      .catch(explain)
      .then((text) => parent.tell(session, printable(text)))
      .catch(() => {});
  },
};

async function propose(call: Invocation, build: Build, agent: AgentName): Promise<string> {
  const { project, agents, parent, directory, session } = call;
  const { agent: profile, model, variant } = await parent.defaultsOf(session);
  // The chat's model and rights mean nothing to another program.
  const inherited = agent === 'opencode' ? { parent: session, model: { profile, model: modelId(model), variant } } : {};
  const graph = await buildGraph(project, build, { agent: agents(agent), folder: directory, model: {}, ...inherited });
  return describeBuild(build.destination.name, graph, '/todolist-loop');
}

/** A name with spaces may be quoted or not, and the host completes a file after `@`. */
export function parseArguments(args: string): Omit<GraphRequest, 'root' | 'cwd'> & { agent?: AgentName } {
  const words = [...args.matchAll(/@?(["'])(.*?)\1|\S+/g)].map(([word, , inQuotes]) => inQuotes ?? word);
  const refuse = (what: string): LmasError => new LmasError(what, `Write /${GRAPH_BUILD.name} ${USAGE}.`);
  try {
    const options = { output: { type: 'string' }, force: { type: 'boolean' }, agent: { type: 'string' } } as const;
    const { values, positionals } = parseArgs({ args: words, options, allowPositionals: true });
    const agent = AgentName.optional().parse(values.agent);
    if (positionals.length > 0) return { ...values, agent, source: positionals.join(' ').replace(/^@/, '') };
  } catch {
    throw refuse(`The options in "${args}" are not understood.`);
  }
  throw refuse('Name the plan, spec or task list to build from.');
}
