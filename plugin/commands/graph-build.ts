import { parseArgs } from 'node:util';
import { modelId } from '../../machines/graph/models.ts';
import { openReader } from '../../runtime/agents/run-turn.ts';
import { explain, LmasError } from '../../runtime/errors.ts';
import { type Build, type BuildRequest, prepareBuild, saveGraph } from '../../runtime/graphs/build.ts';
import { proposeGraph, TURN_TIMEOUT_MS } from '../../runtime/graphs/propose.ts';
import { printable } from '../../runtime/text.ts';
import { describeBuild } from '../render/graph-preview.ts';
import type { Invocation, SlashCommand } from './slash.ts';

const USAGE = 'SOURCE [--output FILE] [--force]';

export const GRAPH_BUILD: SlashCommand = {
  name: 'todolist-loop-build',
  description: `Generate a task graph from a plan: ${USAGE}`,
  async run(call: Invocation): Promise<undefined> {
    const { project, directory, session, parent } = call;
    const build = prepareBuild({ root: project.root, cwd: directory, ...parseArguments(call.args) });
    await parent.tell(session, printable(`An agent is reading ${build.source.name}. This chat stays free.`));
    // The command returns now, as the agent takes minutes. If the session is gone by then, there is nobody to tell.
    void propose(call, build)
      .catch(explain)
      .then((text) => parent.tell(session, printable(text)))
      .catch(() => {});
  },
};

async function propose({ project, agents, parent, directory, session }: Invocation, build: Build): Promise<string> {
  const { agent: profile, model, variant } = await parent.defaultsOf(session);
  const spec = {
    folder: directory,
    parent: session,
    title: 'lmas: graph builder',
    model: { profile, model: modelId(model), variant },
  };
  const ask = await openReader(project.world, agents('opencode'), spec, TURN_TIMEOUT_MS);
  const { text, graph } = await proposeGraph(ask, project.root, build.source);
  saveGraph(build, text);
  return describeBuild(build.name, graph, '/todolist-loop');
}

/** A name with spaces may be quoted or not, and the host completes a file after `@`. */
export function parseArguments(args: string): Pick<BuildRequest, 'source' | 'output' | 'force'> {
  const words = [...args.matchAll(/(["'])(.*?)\1|\S+/g)].map(([word, , inQuotes]) => inQuotes ?? word);
  const refuse = (what: string): LmasError => new LmasError(what, `Write /${GRAPH_BUILD.name} ${USAGE}.`);
  try {
    const options = { output: { type: 'string' }, force: { type: 'boolean' } } as const;
    const { values, positionals } = parseArgs({ args: words, options, allowPositionals: true });
    if (positionals.length > 0) return { ...values, source: positionals.join(' ').replace(/^@/, '') };
  } catch {
    throw refuse(`The options in "${args}" are not understood.`);
  }
  throw refuse('Name the plan, spec or task list to build from.');
}
