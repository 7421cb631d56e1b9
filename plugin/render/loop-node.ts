import { modelName } from '../../machines/graph/models.ts';
import type { AttemptDetail, NodeDetail } from '../../machines/loop/detail.ts';
import type { RunResult } from '../../machines/node/events.ts';
import type { RoleSession } from '../../machines/node/history.ts';
import { endingOf } from '../../machines/node/owed-checks.ts';
import { forPeople } from '../../machines/node/report.ts';
import { counted, indent, joinLines, oneLine, paragraphs, printable, shellWord } from '../../runtime/text.ts';
import { statusLabel } from './graph-status.ts';
import { describeConcerns } from './loop.ts';
import { ignoredRemarks } from './loop-worktrees.ts';
import { sessionCommand } from './session-commands.ts';
import { spent } from './usage.ts';

/** A node's task, and what each of its attempts did. */
export function showNode(node: NodeDetail): string {
  const { id, name, gate, note, doing, concerns, settled, commit, whyUnchecked } = node;
  const heading = oneLine(
    `${id}${name === id ? '' : ` (${name})`}: ${statusLabel(node)}, ${counted(node.attempts, 'attempt')}, ${spent(node)}`,
  );
  const checks = [
    ...gate.filesExist.map((path) => `${path} exists`),
    ...(gate.command === undefined ? [] : [`$ ${gate.command}${gate.dir ? `   (in ${gate.dir})` : ''}`]),
    ...gate.checklist,
  ];
  return paragraphs(
    joinLines(heading, note && indent(note), doing && indent(doing)),
    joinLines(
      section('Task', [node.description, ...node.constraints.map((rule) => `- ${rule}`)].join('\n')),
      section('Gate', checks.join('\n')),
      section('Your hint', node.hint),
    ),
    ...node.history.map((attempt) => showAttempt(node, attempt)),
    concerns.length > 0 && describeConcerns(node),
    settled.map(({ kind, by, detail }) => oneLine(`${kind} (${by}): ${detail}`)).join('\n'),
    ignoredRemarks(id, node.history).map(oneLine).join('\n'),
    whyUnchecked && `Its gate was not checked on the final tree: ${whyUnchecked}.`,
    commit && oneLine('commit' in commit ? `Committed as ${commit.commit}.` : `Not committed: ${commit.skipped}`),
  );
}

/** The command that opens a role's session in its own program. */
export function openCommand({ agent, session, folder = '.' }: RoleSession): string {
  const place = shellWord(folder);
  // An agent finds a session by its folder, and a worktree is removed when its loop completes.
  const make = /\/worktree-\d+$/.test(folder) ? `mkdir -p ${place} && ` : '';
  return `${make}cd ${place} && ${sessionCommand(agent, session)}`;
}

function showAttempt({ gate }: NodeDetail, attempt: AttemptDetail): string {
  const { summary, changed, questions, jobs, gates, swapped, raised, merges, failure, sessions } = attempt;
  const { files = [], fileCount = 0 } = changed ?? {};
  const paths = [
    ...files.map(({ status, path }) => oneLine(`${status} ${path}`)),
    ...(fileCount > files.length ? [`and ${fileCount - files.length} more`] : []),
  ];
  const parts = [
    ...questions.flatMap(({ question, answer }) => [section('Asked', question), section('You answered', answer)]),
    ...jobs.map((job) => `It slept on the job ${job.run}, which ${ending(job)}.`),
    section('The agent said', summary),
    section('Files changed so far', paths.join('\n')),
    ...gates
      .slice(-1)
      .map((run) => section(`The gate's command ${ending(run)}`, `$ ${gate.command}\n${forPeople(run.report)}`)),
    swapped && section(`With the checks as they were, it ${ending(swapped)}`, forPeople(swapped.report)),
    raised &&
      section('It was told', raised.concerns.map(({ kind, detail }) => oneLine(`${kind}: ${detail}`)).join('\n')),
    section('It explained', raised?.explanation),
    ...merges.map((problem) => section('After a merge', problem)),
    ...sessions.map((session) =>
      section(
        session.role.replace('_', ' ').replace(/^./, (first) => first.toUpperCase()),
        verdictOf(gate.checklist, session),
      ),
    ),
    failure && failure.stage !== 'command' && section('It failed', failure.reason),
    section(
      'Sessions',
      sessions
        .map((session) =>
          oneLine(
            `${session.role.replace('_', ' ')} (${modelName(session.model) || session.agent}): ${openCommand(session)}`,
          ),
        )
        .join('\n'),
    ),
  ];
  return `${attempt.name}${failure ? ', failed' : ''}: ${spent(attempt)}\n${indent(joinLines(...parts))}`;
}

function verdictOf(checklist: string[], { result }: RoleSession): string | undefined {
  switch (result?.kind) {
    case 'checklist':
      return result.items
        .map(({ n, met, evidence }) => `${met ? 'Met' : 'Not met'}: ${checklist[n - 1]} (${evidence})`)
        .join('\n');
    case 'findings':
      return (
        result.findings.map(({ severity, title, evidence }) => `${severity}: ${title} (${evidence})`).join('\n') ||
        'No findings.'
      );
    case 'diagnosis':
      return result.advice ? `${result.cause}\nAdvice: ${result.advice}` : result.cause;
    default:
      return undefined;
  }
}

function ending(run: RunResult): string {
  return run.outcome === 'succeeded' ? 'exited with 0' : endingOf(run);
}

function section(title: string, text: string | undefined): string {
  return text ? `${title}:\n${indent(printable(text))}` : '';
}
