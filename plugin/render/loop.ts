import type { Notice } from '../../machines/loop/events.ts';
import type { LoopSummary, LoopView, NextStep } from '../../machines/loop/view.ts';
import type { Usage } from '../../machines/node/events.ts';
import { type LoopLog, loopView } from '../../runtime/loops/store.ts';
import { clip, firstLine, oneLine, printable, shellWord } from '../../runtime/text.ts';
import { formatDuration, localTime } from '../../runtime/time.ts';
import { drawGraph } from './graph-ascii.ts';
import { STATUS_ICONS, tally } from './graph-status.ts';
import { table } from './table.ts';
import { dollars, spent, tokens } from './usage.ts';

/** Where the reader types their commands. */
export type Surface = 'session' | 'terminal';

const SLASH_NAMES: Record<NextStep['command'], string> = {
  run: '/resume-loop',
  resume: '/resume-loop',
  answer: '/loop-answer',
  retry: '/loop-retry',
};

const MOST_CAUSES = 5;

export function nextCommand({ command, argument }: NextStep, place: Surface): string {
  const name = place === 'session' ? SLASH_NAMES[command] : `lmas loop ${command}`;
  if (argument === undefined) return name;
  return `${name} ${place === 'terminal' && command === 'retry' ? shellWord(argument) : argument}`;
}

/** How the loop stands, what it asks, and the command that moves it on. */
export function standing({ status, detail, question, next }: LoopSummary, place: Surface): string {
  return [
    oneLine(`The loop is ${status}${detail ? `: ${detail.replace(/\.$/, '')}` : ''}.`),
    question && indent(question.text),
    next && `Next: ${oneLine(nextCommand(next, place))}`,
  ]
    .filter(Boolean)
    .join('\n');
}

export function loopStatus(log: LoopLog, place: Surface, width?: number): string {
  const view = loopView(log);
  const notes = new Map(view.nodes.map(({ id, note }) => [id, note && firstLine(note)]));
  const { opening, frontier } = log.state;
  const drawing = drawGraph(opening.graph, {
    status: (id) => frontier.status(id),
    note: (id) => notes.get(id),
    width,
    fold: true,
  });
  const ending = log.readOnly ? `Nothing acts on this loop: ${log.readOnly.reason}.` : standing(view, place);
  return paragraphs(`${drawing}\n  ${oneLine(view.file)}, ${spent(view)}`, causes(view), ending);
}

/** Why a command that starts loops has started none. */
export function alreadyEnded({ state: { opening, endedAt = 0 } }: LoopLog, place: Surface): string {
  const cleanup = place === 'session' ? '/loop-cleanup' : '`lmas loop cleanup`';
  return [
    oneLine(
      `Nothing was run or checked: ${opening.file.path} is unchanged since its loop ended at ${localTime(endedAt)}.`,
    ),
    `To do every node anew, first run ${cleanup}.`,
  ].join('\n');
}

/** What `lmas loop run` ends with. */
export function loopTable(view: LoopView, width: number): string {
  const figures = (of: Usage & { ms: number }): string[] => [formatDuration(of.ms), tokens(of), dollars(of)];
  const attempts = view.nodes.reduce((sum, node) => sum + node.attempts, 0);
  const rows = view.nodes.map((node) => [
    node.id,
    `${STATUS_ICONS[node.status]} ${node.status}`,
    ...(node.attempts > 0 ? [String(node.attempts), ...figures(node)] : []),
  ]);
  const head = ['NODE', 'STATUS', 'ATTEMPTS', 'TIME', 'TOKENS', 'COST'];
  const total = ['total', '', String(attempts), ...figures(view)];
  return paragraphs(table([head, ...rows, total], width), causes(view), standing(view, 'terminal'));
}

/** What is posted holds nothing that a model, a job or a provider wrote. */
export function phraseNotice(log: LoopLog, notice: Notice): { inSession: string; posted: string } {
  const view = loopView(log);
  const progress = `${tally(view.nodes.map(({ status }) => status))}; ${spent(view)}.`;
  const news = notice === 'restarted' ? 'The loop was interrupted, and goes on.' : standing(view, 'session');
  const detail = view.status === 'paused' ? log.state.loop.context.pause?.cause : view.question && view.detail;
  const bare = standing({ status: view.status, next: view.next, detail }, 'terminal');
  return {
    inSession: [progress, notice === 'ended' && causes(view), news].filter(Boolean).join('\n'),
    posted: `${log.id} in ${oneLine(log.state.opening.root)}\n${progress}\n${bare}\n`,
  };
}

function causes({ nodes }: LoopView): string {
  return nodes
    .filter(({ status }) => status === 'FAIL')
    .slice(0, MOST_CAUSES)
    .map(({ id, note = '' }) => `${oneLine(id)} failed:\n${indent(clip(note, 1000))}`)
    .join('\n');
}

function indent(text: string): string {
  return printable(text).trimEnd().replace(/^/gm, '  ');
}

function paragraphs(...texts: string[]): string {
  return texts.filter(Boolean).join('\n\n');
}
