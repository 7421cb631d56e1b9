import { canTake, type Dated, step } from '../log-definition.ts';
import type { Relayed } from '../node/apply.ts';
import { nodeMachine } from '../node/machine.ts';
import { statusOf } from '../node/view.ts';
import { drop, meter, reset } from './apply-node.ts';
import { concernsOf } from './concerns.ts';
import type { LoopEventOf, LoopOwnEvent } from './events.ts';
import { beginFinalCheck, endFinalRun } from './final-check.ts';
import { loopMachine } from './machine.ts';
import { type LoopState, layOut, NEW_NODE, nodeOf } from './state.ts';

export function applyToLoop(state: LoopState, event: Dated<LoopOwnEvent>): void {
  const before = state.loop;
  if (canTake(before, event)) state.loop = step(loopMachine, before, event);
  switch (event.type) {
    case 'driver.reserved':
      state.holder = event.holder;
      break;
    case 'driver.claimed':
      if (before.value === 'running') {
        if (state.driver !== undefined) state.notice ??= 'restarted';
        state.branch = event.branch;
      }
      state.driver = event.driver;
      relay(state, event);
      break;
    case 'driver.slept':
      dropFinalCheck(state);
      relay(state, event);
      break;
    case 'loop.prepared':
      state.preparation = event;
      state.isPrepared = true;
      break;
    case 'loop.baselined':
      state.start = event.start;
      state.opening = { ...state.opening, templates: event.templates ?? state.opening.templates };
      break;
    case 'loop.paused':
      state.notice = 'paused';
      dropFinalCheck(state);
      relay(state, event);
      break;
    case 'loop.resumed':
      state.branch = event.branch;
      if (before.context.pause?.cause === 'budget') state.budgetBase = state.usage;
      if (before.context.pause?.cause === 'branch') for (const node of state.active) node.hasNewBranch = true;
      if (state.notice === 'paused') state.notice = undefined;
      relay(state, event);
      break;
    case 'loop.cancelled':
    case 'loop.ended':
      dropFinalCheck(state);
      for (const node of state.active) drop(state, node);
      state.final = 'done';
      state.endedAt = event.at;
      // Whoever started a loop that was refused is still there, and says so.
      state.notice = state.preparation && 'ended';
      break;
    case 'loop.retried':
      reopen(state);
      for (const id of [event.node, ...state.topology.dependants([event.node])]) reset(state, nodeOf(state, id));
      Object.assign(nodeOf(state, event.node), { isWanted: true, hint: event.hint });
      break;
    case 'loop.skipped':
      reopen(state);
      reset(state, nodeOf(state, event.node), { why: 'marked', reason: 'the user skipped it' });
      break;
    case 'loop.accepted': {
      const node = nodeOf(state, event.node);
      node.accepted.push(...concernsOf(state, node).open);
      break;
    }
    case 'loop.amended':
      amend(state, event);
      break;
    case 'loop.moved':
      state.movedTo = event.to;
      state.opening = { ...state.opening, session: event.session };
      relay(state, event);
      break;
    case 'loop.tidied':
      tidy(state, event);
      break;
    case 'loop.announced':
      state.notice = undefined;
      break;
    case 'final.planned':
      beginFinalCheck(state, event);
      break;
    case 'final.started':
      if (typeof state.final === 'object') Object.assign(state.final, { run: event.run, folder: event.folder });
      break;
    case 'final.ended':
      if (typeof state.final === 'object') endFinalRun(state, state.final, event.result);
      break;
    case 'final.dropped':
      dropFinalCheck(state);
      break;
    case 'undo.started':
      // A process that takes over from a dead one goes on with the same undo.
      state.undoing = { ...(state.undoing ?? { ...event, id: `undo-${++state.writes}` }), holder: event.holder };
      break;
    case 'undo.ended':
      endUndo(state, event);
      break;
  }
}

/** Format 1 names no node, as it never owes more than one cleanup. */
export function cleanupIndex({ cleanups }: LoopState, { node, isFinal }: LoopEventOf<'loop.tidied'>): number {
  return cleanups.findIndex((cleanup) => (node === undefined && !isFinal) || cleanup.node?.spec.id === node);
}

function relay({ active }: LoopState, event: Dated<Relayed>): void {
  for (const node of active) node.snapshot = step(nodeMachine, node.snapshot, event);
}

function reopen(state: LoopState): void {
  if (state.notice === 'ended') state.notice = undefined;
  state.endedAt = undefined;
  dropFinalCheck(state);
}

/** A final check that is under way begins anew later, since the tree may change meanwhile. */
function dropFinalCheck(state: LoopState): void {
  if (typeof state.final !== 'object') return;
  if (state.final.run !== undefined)
    state.cleanups.push({ sessions: [], runs: [state.final.run], folder: state.final.folder });
  state.final = 'due';
}

function amend(state: LoopState, event: Dated<LoopEventOf<'loop.amended'>>): void {
  reopen(state);
  const specs = new Map(event.graph.nodes.map((spec) => [spec.id, spec]));
  for (const { node: id, ...check } of event.newChecks) {
    const node = nodeOf(state, id);
    node.findings &&= { ...node.findings, checks: [...node.findings.checks, check] };
  }
  for (const id of event.reopened) reset(state, nodeOf(state, id));
  for (const node of event.rechecked.map((id) => nodeOf(state, id))) {
    const isSameChecklist = String(node.spec.gate.checklist) === String(specs.get(node.spec.id)?.gate.checklist);
    const keeps = node.snapshot.value === 'done' && isSameChecklist ? 'reviewed' : 'work';
    reset(state, node);
    node.keeps = keeps;
  }
  for (const node of state.nodes.values()) {
    // The gates of the nodes that are kept are checked again at the end, whether the tree has changed or not.
    if (node.evidence && !state.active.has(node)) node.evidence = { ...node.evidence, tree: '' };
    state.graphEdits.set(node.spec.id, node.work?.last.tree);
    if (specs.has(node.spec.id)) continue;
    if (statusOf(node.snapshot) === 'WIP')
      reset(state, node, { why: 'marked', reason: 'it was taken out of the graph' });
    state.removed.push(node);
  }
  // A node that is put back goes on from its own work, as one that is retried does.
  for (const node of state.removed.filter(({ spec }) => specs.has(spec.id))) {
    state.nodes.set(node.spec.id, Object.assign(node, { snapshot: NEW_NODE, finalConcerns: [], keeps: undefined }));
  }
  state.removed = state.removed.filter(({ spec }) => !specs.has(spec.id));
  const { file, graph, flags, templates, guidance } = event;
  state.opening = { ...state.opening, file, graph, flags, templates, guidance };
  Object.assign(state, layOut(graph, state.nodes), { isPrepared: false, final: 'due' });
  relay(state, event);
}

function tidy(state: LoopState, event: LoopEventOf<'loop.tidied'>): void {
  const [cleanup] = state.cleanups.splice(cleanupIndex(state, event), 1);
  if (event.usage) meter(state, cleanup?.sessions[0], event.usage);
  const node = cleanup?.node;
  if (!node) return;
  const { work = node.work, findings = node.findings, commit = node.commit } = event;
  Object.assign(node, { work, findings, commit });
  if (event.commit && 'commit' in event.commit)
    node.commits = [...new Set([...(node.commits ?? []), event.commit.commit])];
}

function endUndo(state: LoopState, event: LoopEventOf<'undo.ended'>): void {
  state.undoing = undefined;
  state.lastUndo = event;
  if (event.conflicts.length > 0) return;
  const node = nodeOf(state, event.node);
  const isFinished = node.snapshot.status === 'done';
  dropFinalCheck(state);
  state.final = 'due';
  reset(state, node, isFinished ? { why: 'undone', reason: 'the user undid it' } : undefined);
  Object.assign(node, {
    work: undefined,
    findings: undefined,
    evidence: undefined,
    commit: undefined,
    commits: undefined,
  });
  for (const dependant of state.topology.dependants([event.node]).map((id) => nodeOf(state, id))) {
    if (['DONE', 'WIP'].includes(statusOf(dependant.snapshot))) {
      reset(state, dependant, { why: 'upstream', reason: `it builds on ${event.node}, which was undone` });
    }
  }
}
