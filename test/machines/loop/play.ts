import { GraphFile, toGraph } from '../../../machines/graph/graph-file.ts';
import { LoopEvent } from '../../../machines/loop/events.ts';
import { gatedNodes, planRuns } from '../../../machines/loop/final-check.ts';
import { loopDefinition } from '../../../machines/loop/log.ts';
import { owedLoop } from '../../../machines/loop/owed.ts';
import { viewLoop } from '../../../machines/loop/view.ts';
import { runningGate } from '../../../machines/node/context.ts';
import { roleOf } from '../../../machines/node/view.ts';

const MODEL = { provider: 'p', model: 'm' };
const SUCCEEDED = { outcome: 'succeeded', exitCode: 0, report: '' };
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
 * By default every role and gate passes. `world[role]`, `world.gate` and the other keys below give fields to lay over that, or null for
 * no answer yet.
 */
export function play(graph, world = {}) {
  const opening = {
    type: 'loop.started',
    file: { path: 'graph.yaml' },
    graph,
    flags: {},
    agent: 'opencode',
    branch: 'main',
    at: 0,
  };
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
    conversation: () => [...state.active][0].snapshot.context.conversation,
    concerns: () =>
      Object.fromEntries(loop.view().nodes.map(({ id, concerns }) => [id, concerns.map(({ kind }) => kind)])),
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
      let event;
      for (const effect of loop.owed()) event ??= effect.do === 'record' ? effect.event : perform(effect);
      if (!event) return loop;
      record(event);
    }
    throw new Error('The loop never comes to rest.');
  }

  function perform(effect) {
    const { final } = state;
    switch (effect.do) {
      case 'prepare':
        return { type: 'loop.prepared', speaker: { agent: 'x', model: MODEL }, models: {} };
      case 'baseline':
        return { type: 'loop.baselined', start: checkpoint('start') };
      case 'tidy':
        return { type: 'loop.tidied', node: effect.node, isFinal: effect.node === undefined };
      case 'announce':
        loop.notices.push(effect.notice);
        return { type: 'loop.announced', notice: effect.notice };
      case 'plan-final': {
        const gated = gatedNodes(state);
        return {
          type: 'final.planned',
          tree: 'final',
          missing: [],
          ...planRuns(state, gated, new Set(gated.slice(0, 1))),
        };
      }
      case 'name-final':
        return { type: 'final.started', run: `run${loop.events.length}` };
      case 'run-final':
        return { type: 'final.ended', result: { run: final.run, ...SUCCEEDED, ...world.final?.(final.runs[0]) } };
      default:
        return performForNode(effect, state.nodes.get(effect.node));
    }
  }

  function performForNode(effect, { spec, snapshot, attempts, work }) {
    const { conversation, swapped, isIsolated, failedOn, setup } = snapshot.context;
    const node = spec.id;
    const role = roleOf(snapshot);
    const ask = (key, usual) => {
      const given = world[key]?.({
        node,
        attempt: attempts.length,
        turn: conversation.turns,
        next: conversation.next,
        snapshot,
      });
      return given === null ? undefined : { node, ...usual, ...given };
    };
    const usage = { tokens: conversation.turns * USAGE.tokens, cost: conversation.turns * USAGE.cost };
    const ended = { type: 'turn.ended', node, usage, jobs: [], wasSent: true };
    const run = `run${loop.events.length}`;
    switch (effect.do) {
      case 'examine': {
        const last =
          work?.isBusy && !world.idle ? checkpoint(`tree${loop.events.length}`) : (work?.last ?? checkpoint('base'));
        const worktree = isIsolated ? { folder: node, key: node, origin: 'base' } : undefined;
        const findings = work?.isBusy
          ? { concerns: [], checks: [], lostIgnored: [], files: [], fileCount: 0, ...ask('findings') }
          : undefined;
        return ask('examine', {
          type: 'work.examined',
          work: { base: checkpoint('base'), last, isBusy: false, worktree },
          findings,
        });
      }
      case 'set-up':
        return setup.run
          ? { type: 'setup.ended', node, result: ask('setup', { run: setup.run, ...SUCCEEDED }) }
          : { type: 'setup.started', node, run };
      case 'open':
        return { type: 'session.opened', node, role, session: `session${loop.events.length}`, model: MODEL };
      case 'poll':
        if (loop.now >= conversation.turn.deadline) return { type: 'turn.stopping', node, cause: 'deadline' };
        return ask(role, { ...ended, result: RESULTS[role] });
      case 'stop':
        return conversation.turn.stopping === 'pause'
          ? { ...ended, type: 'turn.interrupted', cause: 'pause' }
          : { ...ended, result: { kind: 'late' } };
      case 'await-jobs':
        return ask('jobs', {
          type: 'node.woken',
          results: conversation.jobs.map((job) => ({ run: job, ...SUCCEEDED })),
        });
      case 'find-files':
        return ask('files', { type: 'files.found' });
      case 'name-gate':
        return {
          type: 'gate.started',
          node,
          run,
          isSwapped: effect.isSwapped,
          isUnchanged: failedOn?.tree === work.last.tree,
        };
      case 'run-gate':
        return ask(swapped ? 'swapped' : 'gate', {
          type: 'gate.ended',
          run: runningGate(snapshot.context).run,
          ...SUCCEEDED,
        });
      case 'land':
        return ask('land', { type: 'node.passed' });
      case 'merge':
        return ask('merge', { type: 'landing.merged', work, conflicts: [] });
    }
  }

  return loop;
}

function checkpoint(tree) {
  return { tree, rest: '' };
}
