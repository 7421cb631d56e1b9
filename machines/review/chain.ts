import { type Assignment, assignments, type Facts, inspectionsOf } from './authorship.ts';
import {
  authorization,
  type Entry,
  hasBuiltSince,
  hasPassed,
  isCutShort,
  lastCompleted,
  ofKind,
  type ReviewHistory,
  sinceAuthorization,
} from './history.ts';

export type LinkName = 'plan' | 'authorization' | 'graph' | 'gates' | 'build' | 'proof' | 'inspection';

/** One piece of evidence. `hash` is that of the file or tree that it vouches for. */
export type Link = { name: LinkName; status: 'holds' | 'missing' | 'failed' | 'stale'; detail: string; hash?: string };

type LinkState = Omit<Link, 'name'>;

const LISTED_PATHS = 5;

/** The evidence from plan to inspection, checked against the files. Nothing holds after a link that does not. */
export function chainOf(history: ReviewHistory, facts: Facts): Link[] {
  const links = independentLinks(history, facts);
  const broken = links.findIndex(({ status }) => status !== 'holds');
  return links.map((link, index) =>
    broken >= 0 && index > broken && link.status === 'holds'
      ? { ...link, status: 'stale', detail: `it depends on the ${links[broken]?.name}` }
      : link,
  );
}

/** The first link that does not hold, among those before `name` if one is given. */
export function brokenLink(history: ReviewHistory, facts: Facts, name?: LinkName): Link | undefined {
  const broken = independentLinks(history, facts).find((link) => link.name === name || link.status !== 'holds');
  return broken?.name === name ? undefined : broken;
}

/** Whether the latest round approved exactly the bytes that the plan has now. */
export function approval({ entries }: ReviewHistory, plan: string | undefined): LinkState {
  const round = ofKind(entries, 'plan').at(-1);
  if (!round) return missing('no round has been held');
  if (round.failure) return { status: 'failed', detail: 'the latest round gave no valid verdict' };
  if (!round.result) return missing('a round is running');
  const { verdict } = round.result.response;
  if (verdict !== 'APPROVED') return { status: 'failed', detail: `the latest verdict is ${verdict}` };
  return sameFile('plan', round.start.plan, plan, 'approved');
}

/** The inspection that the tree as it is still needs, if any. */
export function owedInspection(history: ReviewHistory, facts: Facts): Assignment | undefined {
  return assignments(history, facts).find((owed) => inspectionBy(owed, evidence(history), facts).status !== 'holds');
}

export function listPaths(paths: string[]): string {
  const more = paths.length - LISTED_PATHS;
  return paths.slice(0, LISTED_PATHS).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

function independentLinks(history: ReviewHistory, facts: Facts): Link[] {
  const granted = authorization(history);
  const entries = sinceAuthorization(history);
  const inspections = (granted ? assignments(history, facts) : []).map((owed) =>
    inspectionBy(owed, evidence(history), facts),
  );
  const links: Partial<Record<LinkName, LinkState>> = {
    plan: granted?.unreviewed
      ? sameFile('plan', granted.plan, facts.plan, 'authorized unreviewed')
      : approval(history, facts.plan),
    authorization: granted ? holds(`the builder is ${granted.builder}`) : missing('the user has authorized no build'),
    ...(granted?.builder === 'loop' && { graph: graph(entries, facts), gates: gates(entries, facts) }),
    ...((granted?.builder === 'opencode' || granted?.builder === 'codex') && { build: build(entries) }),
    proof: proof(evidence(history), facts),
    inspection: inspections.find(({ status }) => status !== 'holds') ?? inspections[0] ?? missing('nothing is built'),
  };
  return Object.entries(links).map(([name, state]) => ({ name: name as LinkName, ...state }));
}

/** A proof or an inspection vouches for one loop's work only, even if another loop leaves the same tree. */
function evidence(history: ReviewHistory): Entry[] {
  const entries = sinceAuthorization(history);
  return entries.slice(entries.findLastIndex(({ kind }) => kind === 'loop') + 1);
}

function graph(entries: Entry[], facts: Facts): LinkState {
  const loop = ofKind(entries, 'loop').at(-1);
  if (loop && facts.graph !== undefined) return sameFile('graph', loop.start.graph, facts.graph, 'given the go-ahead');
  if (loop) return { status: 'stale', detail: 'the graph file is gone', hash: loop.start.graph };
  const isDrawn = lastCompleted(ofKind(entries, 'graph')) && facts.graph !== undefined;
  return missing(isDrawn ? "the graph waits for the user's go-ahead" : 'no graph has been made from the plan');
}

function gates(entries: Entry[], { isLoopChanged }: Facts): LinkState {
  const loop = ofKind(entries, 'loop').at(-1);
  if (!loop?.result) return missing(loop ? `the loop ${loop.start.loop} has not ended` : 'no loop has run');
  const { status, nodes, tree } = loop.result;
  if (isLoopChanged) return { status: 'stale', detail: `the loop has changed since it was ${status}`, hash: tree };
  if (nodes.length === 0) return missing('the loop could not start');
  const detail = `the loop is ${status}, with ${nodes.filter((node) => node.status === 'DONE').length} of ${nodes.length} nodes DONE`;
  return { status: status === 'completed' ? 'holds' : 'failed', detail, hash: tree };
}

function build(entries: Entry[]): LinkState {
  const built = lastCompleted(ofKind(entries, 'build'));
  return built ? holds(`${built.start.agent} has built`, built.result?.tree) : missing('no build has been completed');
}

function proof(entries: Entry[], facts: Facts): LinkState {
  const step = ofKind(entries, 'proof').at(-1);
  if (!step || !(step.result || step.failure)) return missing(step ? 'the proof is running' : 'no proof has run');
  const hash = step.start.tree;
  const left = step.result?.tree ?? hash;
  if (isCutShort(step)) return missing('the latest proof was cut short');
  if (!step.result || !hasPassed(step.result)) {
    // A fix may lie outside the tree, as when it installs a dependency.
    if (hasBuiltSince(entries, step)) return { status: 'stale', detail: 'a fix round has run since it failed', hash };
    return edited('the proof failed', left, facts) ?? { status: 'failed', detail: 'the latest proof failed', hash };
  }
  // Nobody knows which code such a proof ran on, so undoing the change does not revive it.
  const during = left === hash ? step.result.changedFiles : facts.changed(hash, left);
  if (during.length > 0) {
    return { status: 'stale', detail: `the code changed while the proof ran (${listPaths(during)})`, hash };
  }
  return edited('the proof began', hash, facts) ?? holds('every command passed', hash);
}

function inspectionBy(owed: Assignment, entries: Entry[], facts: Facts): LinkState {
  const step = inspectionsOf(entries, owed).at(-1);
  if (!step?.result)
    return missing(`no inspector has judged ${owed.isPartial ? 'the edits on top of the build' : 'this code'}`);
  const [hash, { verdict }] = [step.start.tree, step.result.response];
  const detail = `${verdict} by ${step.start.inspector}`;
  return edited('the inspection', hash, facts) ?? { status: verdict === 'APPROVED' ? 'holds' : 'failed', detail, hash };
}

function edited(since: string, hash: string, facts: Facts): LinkState | undefined {
  const paths = facts.changed(hash, facts.tree);
  if (paths.length === 0) return undefined;
  return { status: 'stale', detail: `the code has changed since ${since} (${listPaths(paths)})`, hash };
}

function sameFile(name: string, hash: string, now: string | undefined, done: string): LinkState {
  if (hash === now) return holds(done, hash);
  return { status: 'stale', detail: `the ${name} has changed since it was ${done}`, hash };
}

function holds(detail: string, hash?: string): LinkState {
  return { status: 'holds', detail, hash };
}

function missing(detail: string): LinkState {
  return { status: 'missing', detail };
}
