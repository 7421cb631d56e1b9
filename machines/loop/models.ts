import type { AgentName, GraphNode, Model, ModelOverrides } from '../graph/graph.ts';
import { chooseModel, modelName, type Role } from '../graph/models.ts';
import type { Inputs, LoopStarted, Preparation } from './events.ts';

export type AgentModel = Model & { agent: AgentName };

type Loop = { opening: Pick<LoopStarted, 'graph' | 'flags' | 'agent'>; preparation?: Preparation };

/** The node's or the graph's choice for the role, else the command line's, else OpenCode's options and starting session. */
export function modelOf({ opening, preparation }: Loop, node: GraphNode, role: Role): AgentModel {
  const { graph, flags } = opening;
  const loopAgent = graph.agent ?? opening.agent;
  const options: ModelOverrides = loopAgent === 'opencode' && !flags.model?.model ? (preparation?.models ?? {}) : {};
  const chosen = chooseModel(role, node, graph, options);
  const agent = chosen?.agent ?? loopAgent;
  const fallbacks = [agent === loopAgent && flags.model, agent === 'opencode' && preparation?.speaker?.model];
  const { provider, model } = [chosen, ...fallbacks].find((each) => each && each.model !== undefined) || {};
  return { agent, provider, model };
}

/** Each model that some role will be given, once. `isWanted` narrows the roles. */
export function modelsOf(loop: Loop, isWanted: (role: Role) => boolean = () => true): AgentModel[] {
  const { nodes, policy } = loop.opening.graph;
  const models = nodes.flatMap((node) => {
    const roles: Role[] = ['executor', 'root_cause'];
    if (node.gate.checklist.length > 0) roles.push('light_review');
    if (policy.deepReview) roles.push('deep_review');
    return roles.filter(isWanted).map((role) => modelOf(loop, node, role));
  });
  return [...new Map(models.map((model) => [modelName(model), model])).values()];
}

/** The graph as the command line changes it. */
export function withFlags({ graph, flags }: Pick<Inputs, 'graph' | 'flags'>): Inputs['graph'] {
  const { policy } = graph;
  const { parallel = policy.parallel, isolate = policy.isolate, commit = policy.commit } = flags;
  return {
    ...graph,
    agent: flags.agent ?? flags.model?.agent ?? graph.agent,
    policy: { ...policy, parallel, isolate, commit },
  };
}
