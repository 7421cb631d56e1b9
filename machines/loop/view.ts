import type { NodeStatus } from '../graph/graph.ts';
import type { Concern } from '../node/concerns/concern.ts';
import type { Usage } from '../node/events.ts';
import { addUsage, countAttempts, NO_USAGE, sessionIn, subtractUsage, usageOf } from '../node/history.ts';
import { outageOf } from '../node/owed-turn.ts';
import { phaseOf, type Question, questionOf, statusOf } from '../node/view.ts';
import { concernsOf, doubtedNodes, type SettledConcern } from './concerns.ts';
import type { LoopSnapshot } from './machine.ts';
import { waitsOnlyForUser } from './schedule.ts';
import { idsOf, isOpen, isSettled, type LoopState, type NodeState } from './state.ts';

/** A running loop is `waiting` if it needs a person, and `interrupted` if its driver is dead. */
export type LoopStatus = LoopSnapshot['value'] | 'waiting' | 'interrupted';

/** What a running turn has done so far, by its session's id. It is never logged. `usage` is the session's total. */
export type Activity = Map<string, { doing?: string; isWaitingForModel?: boolean; usage?: Usage }>;

export type NodeView = Usage & {
  id: string;
  name: string;
  status: NodeStatus;
  attempts: number;
  ms: number;
  /** What it is doing, or why it did not end as DONE. */
  note?: string;
  /** The latest tool call of its running turn. */
  doing?: string;
  /** Why its latest attempt failed, in the words of the gate or the reviewer. */
  failure?: string;
  concerns: Concern[];
  /** What its executor said to them. */
  explanation?: string;
  settled: SettledConcern[];
};

/** A `lmas loop` subcommand, the node that it is for, and a stand-in for what the user has to type. */
export type NextStep = {
  command: 'run' | 'resume' | 'answer' | 'retry' | 'accept' | 'undo' | 'amend';
  node?: string;
  text?: string;
  /** The loop's id, if the project has others. */
  loop?: string;
};

export type LoopSummary = {
  status: LoopStatus;
  /** What the loop is doing, or why it is not: a clause. */
  detail?: string;
  /** The first of `questions`. */
  question?: Question & { node: string };
  questions: (Question & { node: string })[];
  /** What the user can do to move it on. Absent while it moves by itself, and once nothing is left to do. */
  next?: NextStep;
};

export type LoopView = LoopSummary & Usage & { file: string; ms: number; nodes: NodeView[] };

const LISTED_NODES = 3;

/** `isDriven` says whether the loop's driver is alive, which no log can. */
export function viewLoop(state: LoopState, isDriven: boolean, now: number, activity: Activity = new Map()): LoopView {
  const { opening, usage, endedAt = now } = state;
  return {
    ...summarizeLoop(state, isDriven),
    file: opening.file.path,
    ms: endedAt - opening.at,
    ...addUsage(usage, unrecordedUsage(state, activity)),
    nodes: [...state.nodes.values()].map((node) => viewNode(state, node, now, activity)),
  };
}

export function summarizeLoop(state: LoopState, isDriven: boolean): LoopSummary {
  const questions = [...state.active].flatMap(({ spec, snapshot }) => {
    const question = questionOf(snapshot);
    return question ? { ...question, node: spec.id } : [];
  });
  return { ...headlineOf(state, isDriven, questions), question: questions[0], questions };
}

export function viewNode(state: LoopState, node: NodeState, now: number, activity: Activity = new Map()): NodeView {
  const { spec, snapshot, attempts } = node;
  const status = statusOf(snapshot);
  const last = attempts.at(-1);
  const current = state.active.has(node) && state.loop.value === 'running' ? last : undefined;
  const { cause, skip, conversation } = snapshot.context;
  const { open, settled } = concernsOf(state, node);
  return {
    id: spec.id,
    name: spec.name,
    status,
    attempts: countAttempts(attempts),
    ms: attempts.reduce((sum, attempt) => sum + (attempt === current ? now : attempt.updatedAt) - attempt.startedAt, 0),
    ...addUsage(usageOf(attempts), unrecordedBy(node, activity)),
    note: status !== 'WIP' ? (cause ?? skip?.reason) : isOpen(state) ? activityOf(node) : 'cancelled',
    doing: conversation.turn && activity.get(conversation.session?.session ?? '')?.doing,
    failure:
      status === 'FAIL' || status === 'WIP' ? attempts.findLast(({ failure }) => failure)?.failure?.reason : undefined,
    concerns: open,
    explanation: open.length > 0 ? last?.raised?.explanation : undefined,
    settled,
  };
}

/** What the running turns have used that is not in the log yet. */
export function unrecordedUsage({ active }: LoopState, activity: Activity): Usage {
  return [...active].reduce((sum, node) => addUsage(sum, unrecordedBy(node, activity)), NO_USAGE);
}

function unrecordedBy({ snapshot: { context }, attempts }: NodeState, activity: Activity): Usage {
  const session = context.conversation.turn && sessionIn(attempts, context.conversation);
  const total = session && activity.get(session.session)?.usage;
  return total && total.tokens > session.usage.tokens ? subtractUsage(total, session.usage) : NO_USAGE;
}

type Headline = Pick<LoopSummary, 'status' | 'detail' | 'next'>;

function headlineOf(state: LoopState, isDriven: boolean, questions: LoopSummary['questions']): Headline {
  const { loop } = state;
  switch (loop.value) {
    case 'running':
      return headlineOfRunning(state, isDriven, questions);
    case 'paused': {
      const { cause, reason, node = '' } = loop.context.pause ?? {};
      const next: NextStep = { command: isDriven ? 'resume' : 'run' };
      if (cause !== 'lost-work') return { status: 'paused', detail: reason, next };
      if (!state.nodes.get(node)?.work) return { status: 'paused', detail: `${node} was undone`, next };
      return { status: 'paused', detail: reason, next: { command: 'undo', node } };
    }
    case 'unverified':
      return headlineOfUnverified(state);
    case 'incomplete':
      return headlineOfIncomplete(state);
    case 'completed':
    case 'cancelled':
      return { status: loop.value, detail: loop.context.reason };
  }
}

function headlineOfRunning(state: LoopState, isDriven: boolean, questions: LoopSummary['questions']): Headline {
  const { active, final } = state;
  const [question] = questions;
  // One node's question must not hide that the others have stopped with their driver.
  if (question && (isDriven || waitsOnlyForUser(state))) {
    const detail = questions.map(
      ({ node, kind }) => `${node} ${kind === 'blocked' ? 'is blocked' : 'asks for a permission'}`,
    );
    const text = question.kind === 'blocked' ? 'TEXT' : 'yes|always|no';
    const node = questions.length > 1 ? question.node : undefined;
    return { status: 'waiting', detail: detail.join(', '), next: { command: 'answer', node, text } };
  }
  if (!isDriven) return { status: 'interrupted', detail: 'no host is driving it', next: { command: 'run' } };
  if (typeof final === 'object') return { status: 'running', detail: 'checking the gates on the final tree' };
  return {
    status: 'running',
    detail: [...active].map((node) => `${node.spec.id}: ${activityOf(node)}`).join('; ') || undefined,
  };
}

function headlineOfUnverified(state: LoopState): Headline {
  const doubted = doubtedNodes(state);
  const ids = idsOf(doubted);
  const passed = doubted.every(({ snapshot }) => snapshot.value === 'done') ? ' passed, but' : '';
  const loser = doubted.find((node) => concernsOf(state, node).open.some(({ kind }) => kind === 'lost-work'));
  return {
    status: 'unverified',
    detail: `${names(ids)}${passed} ${ids.length === 1 ? 'has' : 'have'} concerns`,
    next: loser ? { command: 'undo', node: loser.spec.id } : { command: 'accept', node: ids[0] },
  };
}

function headlineOfIncomplete({ nodes }: LoopState): Headline {
  const unsettled = [...nodes.values()].filter((node) => !isSettled(node));
  const failed = idsOf(unsettled.filter(({ snapshot }) => snapshot.value === 'failed'));
  const undone = idsOf(unsettled.filter(({ snapshot }) => snapshot.context.skip?.why === 'undone'));
  const [ids, what] =
    failed.length > 0 ? [failed, 'failed'] : [undone, `${undone.length === 1 ? 'was' : 'were'} undone`];
  if (ids.length === 0) return { status: 'incomplete', detail: `${names(idsOf(unsettled))} had to be skipped` };
  return { status: 'incomplete', detail: `${names(ids)} ${what}`, next: { command: 'retry', node: ids[0] } };
}

function names(ids: string[]): string {
  return ids.length > LISTED_NODES ? `${ids.length} nodes` : ids.join(', ');
}

function activityOf({ snapshot }: NodeState): string {
  const { conversation, tries, isQuiet } = snapshot.context;
  const outage = outageOf(conversation);
  const isAsleep = snapshot.value === 'sleeping';
  return [
    isAsleep ? `sleeping on ${conversation.jobs.join(', ')}` : phaseOf(snapshot),
    ...(isAsleep && isQuiet ? ['which has written nothing for a long time'] : []),
    ...(tries > 1 ? [`attempt ${tries}`] : []),
    ...(outage === undefined ? [] : [`waiting for the provider (${outage})`]),
  ].join(', ');
}
