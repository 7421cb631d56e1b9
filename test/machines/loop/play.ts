import { GraphFile, toGraph } from '../../../machines/graph/graph-file.ts';
import { LoopEvent } from '../../../machines/loop/events.ts';
import { loopDefinition } from '../../../machines/loop/log.ts';
import { owedLoop } from '../../../machines/loop/owed.ts';
import { currentNode } from '../../../machines/loop/state.ts';
import { viewLoop } from '../../../machines/loop/view.ts';
import { roleOf } from '../../../machines/node/view.ts';

const MODEL = { provider: 'p', model: 'm' };
export const USAGE = { tokens: 100, cost: 0.5 };

export const RESULTS = {
  executor: { kind: 'work', status: 'done', summary: 'Did it.' },
  light_review: { kind: 'checklist', items: [{ n: 1, met: true, evidence: 'Seen.' }] },
  deep_review: { kind: 'findings', findings: [] },
  root_cause: { kind: 'diagnosis', cause: 'The check is wrong.', advice: null },
};

/** A graph of the one node `a`. */
export function single(gate = {}, top = {}) {
  return toGraph(GraphFile.parse({ graph: { nodes: { a: { gate } } }, ...top }));
}

/**
 * A loop with no host, clock or files. `run` does what is owed until nothing is, or until the world has no answer.
 * By default every role and gate passes. `world[role]` or `world.gate` gives fields to lay over that, or null for
 * no answer yet.
 */
export function play(graph, world = {}) {
  const opening = { type: 'loop.started', file: { path: 'graph.yaml' }, graph, branch: 'main', at: 0 };
  const state = loopDefinition.open(opening);
  const loop = {
    state,
    now: 0,
    events: [],
    notices: [],
    record,
    run,
    owed: () => owedLoop(state, loop.now),
    view: (isDriven = true) => viewLoop(state, isDriven, loop.now),
    statuses: () => Object.fromEntries(loop.view().nodes.map(({ id, status }) => [id, status])),
    count: (type) => loop.events.filter((event) => event.type === type).length,
    sessions: () => loop.events.filter(({ type }) => type === 'session.opened').map(({ role }) => role),
    conversation: () => state.active.snapshot.context.conversation,
  };

  function record(event) {
    const dated = { ...LoopEvent.parse(event), at: loop.now };
    if (!loopDefinition.accepts(state, dated)) throw new Error(`${event.type} was refused`);
    loopDefinition.apply(state, dated);
    loop.events.push(dated);
    return loop;
  }

  function run() {
    for (let steps = 0; steps < 100_000; steps += 1) {
      const [effect] = loop.owed();
      const event = effect && (effect.do === 'record' ? effect.event : perform(effect));
      if (!event) return loop;
      record(event);
    }
    throw new Error('The loop never comes to rest.');
  }

  function perform(effect) {
    if (effect.do === 'prepare') return { type: 'loop.prepared', speaker: { agent: 'x', model: MODEL }, models: {} };
    if (effect.do === 'tidy') return { type: 'loop.tidied' };
    if (effect.do === 'announce') {
      loop.notices.push(effect.notice);
      return { type: 'loop.announced', notice: effect.notice };
    }
    const { spec, snapshot, attempts } = currentNode(state);
    const { conversation, gate } = snapshot.context;
    const node = spec.id;
    const role = roleOf(snapshot);
    const ask = (key, usual) => {
      const given = world[key]?.({ node, attempt: attempts.length, turn: conversation.turns, cue: conversation.cue });
      return given === null ? undefined : { ...usual, ...given };
    };
    const usage = { tokens: conversation.turns * USAGE.tokens, cost: conversation.turns * USAGE.cost };
    const ended = { type: 'turn.ended', node, usage, jobs: [], wasSent: true };
    const succeeded = { outcome: 'succeeded', exitCode: 0, report: '' };
    switch (effect.do) {
      case 'begin':
        return { type: 'attempt.started', node, base: 'tree' };
      case 'open':
        return { type: 'session.opened', node, role, session: `session${loop.events.length}`, model: MODEL };
      case 'attend':
        return ask(role, { ...ended, result: RESULTS[role] });
      case 'stop':
        return conversation.turn.stopping === 'deadline'
          ? { ...ended, result: { kind: 'late' } }
          : { ...ended, type: 'turn.interrupted', cause: 'pause' };
      case 'await-jobs':
        return ask('jobs', {
          type: 'node.woken',
          node,
          results: conversation.jobs.map((run) => ({ run, ...succeeded })),
        });
      case 'find-files':
        return ask('files', { type: 'files.found', node });
      case 'name-gate':
        return { type: 'gate.started', node, run: `run${loop.events.length}` };
      case 'run-gate':
        return ask('gate', { type: 'gate.ended', node, run: gate.run, ...succeeded });
    }
  }

  return loop;
}
