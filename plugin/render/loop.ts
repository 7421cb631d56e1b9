import type { Notice } from '../../machines/loop/events.ts';
import { MARKED_SKIP } from '../../machines/loop/schedule.ts';
import type { LoopSummary, LoopView, NextStep, NodeView } from '../../machines/loop/view.ts';
import type { Usage } from '../../machines/node/events.ts';
import { briefLines } from '../../machines/node/report.ts';
import { savedEdits } from '../../runtime/loops/context.ts';
import { type LoopLog, loopView } from '../../runtime/loops/store.ts';
import { clip, firstLine, indent, joinLines, oneLine, paragraphs, shellWord } from '../../runtime/text.ts';
import { formatDuration, localTime } from '../../runtime/time.ts';
import { drawGraph } from './graph-ascii.ts';
import { STATUS_ICONS, statusLabel, tallyNodes } from './graph-status.ts';
import { worktreeRemarks } from './loop-worktrees.ts';
import { table } from './table.ts';
import { dollars, spent, tokens } from './usage.ts';

/** Where the reader types their commands. */
export type Surface = 'session' | 'terminal';

type Step = Omit<NextStep, 'command'> & { command: NextStep['command'] | 'show' | 'diff' };

const MOST_EXPLAINED = 5;
const LONGEST_CAUSE = 1000;
const LAST_LINES = 12;

export function nextCommand({ command, node, text, loop }: Step, surface: Surface): string {
  const isResume = command === 'run' || command === 'resume';
  const name = surface === 'terminal' ? `lmas loop ${command}` : isResume ? '/resume-loop' : `/loop-${command}`;
  const word = node !== undefined && (surface === 'terminal' || /\s/.test(node) ? shellWord(node) : node);
  const which = loop !== undefined && command !== 'run' && `--loop ${loop}`;
  const before = command === 'answer' ? '--node' : surface === 'terminal' && node?.startsWith('-') && '--';
  return oneLine([name, which, word && before, word, text].filter(Boolean).join(' '));
}

function otherWays(next: NextStep, surface: Surface): string {
  const show = nextCommand({ ...next, command: 'show' }, surface);
  const amend = nextCommand(
    { loop: next.loop, command: surface === 'terminal' && !next.loop ? 'run' : 'amend' },
    surface,
  );
  return `See why by \`${show}\`. A retry takes a hint after the node. If the task or its gate is wrong, edit the graph and run \`${amend}\`.`;
}

function beforeAccepting(next: NextStep, surface: Surface): string {
  const look = nextCommand({ ...next, command: surface === 'terminal' ? 'diff' : 'show' }, surface);
  return `Look first, by \`${look}\`. If the work is wrong, \`${nextCommand({ ...next, command: 'undo' }, surface)}\` takes it back.`;
}

/** How the loop stands, what it asks, and the command that moves it on. */
export function describeLoop(
  { status, detail, questions = [], next }: Omit<LoopSummary, 'questions'> & Partial<LoopSummary>,
  surface: Surface,
): string {
  const [headline, ...evidence] = detail?.split('\n') ?? [];
  return joinLines(
    oneLine(`The loop is ${status}${headline ? `: ${headline.replace(/\.$/, '')}` : ''}.`),
    evidence.length > 0 && indent(evidence.join('\n')),
    ...questions.map(({ node, text }) => indent(questions.length > 1 ? `${node}: ${text}` : text)),
    next?.command === 'retry' && detail?.endsWith('failed') && otherWays(next, surface),
    next?.command === 'accept' && beforeAccepting(next, surface),
    next && `Next: ${nextCommand(next, surface)}`,
  );
}

export function loopStatus(log: LoopLog, surface: Surface, width?: number): string {
  const view = loopView(log);
  const notes = new Map(view.nodes.map((node) => [node.id, noteOf(node)]));
  const { opening, frontier } = log.state;
  const drawing = drawGraph(opening.graph, {
    status: (id) => frontier.status(id),
    note: (id) => notes.get(id),
    width,
    fold: true,
  });
  const ending = log.readOnly ? `Nothing acts on this loop: ${log.readOnly.reason}.` : describeLoop(view, surface);
  return paragraphs(`${drawing}\n  ${oneLine(view.file)}, ${spent(view)}`, explanations(view), remarks(log), ending);
}

/** Why a command that starts loops has started none. */
export function alreadyEnded({ state: { opening, endedAt = 0 } }: LoopLog, surface: Surface): string {
  const anew = surface === 'session' ? '/loop-cleanup first' : '`lmas loop run --fresh`';
  return [
    oneLine(
      `Nothing was run or checked: ${opening.file.path} is unchanged since its loop ended at ${localTime(endedAt)}.`,
    ),
    `To do every node anew, run ${anew}.`,
  ].join('\n');
}

/** What `lmas loop run` ends with. */
export function loopTable(log: LoopLog, view: LoopView, width: number): string {
  const figures = (of: Usage & { ms: number }): string[] => [formatDuration(of.ms), tokens(of), dollars(of)];
  const attempts = view.nodes.reduce((sum, node) => sum + node.attempts, 0);
  // An imported plan marks its finished tasks, which can be most of them.
  const marked = view.nodes.filter(({ note }) => note === MARKED_SKIP);
  const folded = new Set(marked.length > MOST_EXPLAINED ? marked : []);
  const rows = view.nodes
    .filter((node) => !folded.has(node))
    .map((node) => [
      node.id,
      statusLabel(node),
      ...(node.attempts > 0 ? [String(node.attempts), ...figures(node)] : []),
    ]);
  if (folded.size > 0) rows.push([`${folded.size} others`, `${STATUS_ICONS.SKIP} SKIP`]);
  const head = ['NODE', 'STATUS', 'ATTEMPTS', 'TIME', 'TOKENS', 'COST'];
  const isPartlyPriced = view.cost > 0 && view.nodes.some((node) => node.tokens > 0 && node.cost === 0);
  const total = ['total', '', String(attempts), ...figures(view)];
  if (isPartlyPriced) total.push(`over ${total.pop()}`);
  return paragraphs(
    table([head, ...rows, total], width),
    explanations(view),
    remarks(log),
    describeLoop(view, 'terminal'),
  );
}

/** What is posted holds nothing that a model, a job or a provider wrote. */
export function phraseNotice(log: LoopLog, notice: Notice): { inSession: string; posted: string } {
  const view = loopView(log);
  const progress = `${tallyNodes(view.nodes)}; ${spent(view)}.`;
  const news = notice === 'restarted' ? 'The loop was interrupted, and goes on.' : describeLoop(view, 'session');
  const waitsFor = view.question
    ? view.detail
    : notice === 'held'
      ? 'it waits for you to finish a git command'
      : undefined;
  const detail = view.status === 'paused' ? log.state.loop.context.pause?.cause : waitsFor;
  const bare = describeLoop({ status: view.status, next: view.next, detail }, 'terminal');
  return {
    inSession: joinLines(progress, notice === 'ended' && joinLines(explanations(view), remarks(log)), news),
    posted: `${log.id} in ${oneLine(log.state.opening.root)}\n${progress}\n${bare}\n`,
  };
}

/** What a node is doing or what is wrong with it, in one line. */
export function noteOf({ status, note, doing, concerns, ms, tokens: used, cost }: NodeView): string | undefined {
  const kinds = concerns.length > 0 && `⚠ ${[...new Set(concerns.map(({ kind }) => kind))].join(', ')}`;
  const live = status === 'WIP' ? [spent({ ms, tokens: used, cost }), doing] : [];
  return firstLine([kinds, note && firstLine(note), ...live].filter(Boolean).join(' · ')) || undefined;
}

/** Why nodes failed, and the open concerns of the others. */
function explanations({ nodes }: LoopView): string {
  const failed = nodes.filter(({ status, failure }) => status === 'FAIL' || failure !== undefined);
  const withConcerns = nodes.filter(({ concerns }) => concerns.length > 0);
  return [...failed.slice(0, MOST_EXPLAINED).map(whyFailed), ...withConcerns.map(describeConcerns)].join('\n');
}

function whyFailed({ id, status, note = '', failure = note }: NodeView): string {
  const [headline = '', ...evidence] = briefLines(failure);
  const shown = evidence.length > LAST_LINES ? [evidence[0], '…', ...evidence.slice(-LAST_LINES)] : evidence;
  const lines = [headline, ...shown].map((line = '') => clip(line, LONGEST_CAUSE));
  if (status !== 'FAIL') return `The last attempt at ${oneLine(id)} failed:\n${indent(lines.join('\n'))}`;
  return `${oneLine(id)} failed:\n${indent([...(note === failure ? [] : [clip(note, LONGEST_CAUSE)]), ...lines].join('\n'))}`;
}

export function describeConcerns({
  id,
  concerns,
  explanation,
}: Pick<NodeView, 'id' | 'concerns' | 'explanation'>): string {
  const lines = concerns.map(({ kind, detail }) => oneLine(`${kind}: ${detail}`));
  const answer = explanation ? [`The agent says: ${clip(oneLine(explanation), LONGEST_CAUSE)}`] : [];
  return `${oneLine(id)} has ${concerns.length === 1 ? 'a concern' : 'concerns'}:\n${indent([...lines, ...answer].join('\n'))}`;
}

/** What the loop could not do as the graph asks, and what it has moved aside. */
function remarks(log: LoopLog): string {
  const { preparation, nodes } = log.state;
  const edits = savedEdits(log).map(
    (path) => `A check was edited while a gate ran with its old version. The edit is in ${path}.`,
  );
  const uncommitted = [...nodes.values()].flatMap(({ spec, commit }) =>
    commit && 'skipped' in commit ? `${spec.id} was not committed: ${commit.skipped}` : [],
  );
  const inPlace = preparation?.whyInPlace ? [inPlaceRemark(preparation.whyInPlace)] : [];
  return [...inPlace, ...edits, ...worktreeRemarks(log.state), ...uncommitted.slice(0, MOST_EXPLAINED)]
    .map(oneLine)
    .join('\n');
}

export function inPlaceRemark(why: string): string {
  return `The nodes work in place, one at a time, since ${why}.`;
}
