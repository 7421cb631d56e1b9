import { relative } from 'node:path';
import { type Edge, hasChecks } from '../../machines/graph/graph.ts';
import type { Role } from '../../machines/graph/models.ts';
import { taskOf } from '../../machines/loop/owed.ts';
import { type LoopState, type NodeState, nodeOf } from '../../machines/loop/state.ts';
import { type Change, type Concern, listNames } from '../../machines/node/concerns/concern.ts';
import type { Conversation } from '../../machines/node/conversation.ts';
import { type Attempt, countAttempts, diagnosisOf } from '../../machines/node/history.ts';
import { unallowedConcerns } from '../../machines/node/task.ts';
import { roleOf } from '../../machines/node/view.ts';
import type { Session } from '../ports/agent.ts';
import { renderTemplate } from '../template.ts';
import { firstLine, oneLine, paragraphs, printable, quoteLines } from '../text.ts';
import { formatDuration } from '../time.ts';
import { workspaceOf } from './context.ts';
import { type DrivenLoop, usersEnvironment } from './driver.ts';
import { replyOf } from './permission.ts';
import type { TemplateName } from './templates.ts';

type Mask = (text: string) => string;

const LONGEST_PATCH = 100_000;
const MOST_PATHS = 200;
const MOST_ATTEMPTS = 6;

/** What an edge's category means to the node at its end, when the upstream node is done and when it is not. */
const CATEGORIES: Record<Edge['category'], { need: string; lack: string }> = {
  data: { need: 'Your task uses what it produced.', lack: 'the data that it was to produce may be absent' },
  interface: {
    need: 'Build on the interface that it provides, as it stands.',
    lack: 'the interface that it was to provide may be absent',
  },
  sequence: { need: 'It only had to come first.', lack: 'do not count on its effects' },
};

const TEMPLATES: Record<Role, TemplateName> = {
  executor: 'executor-rules',
  light_review: 'light-review',
  deep_review: 'deep-review',
  root_cause: 'root-cause',
};

/** The next prompt for the node's current role. */
export async function composePrompt(context: DrivenLoop, node: NodeState, session: Session): Promise<string> {
  const { state } = context.log;
  const { conversation } = node.snapshot.context;
  const { next, hasTask } = conversation;
  const role = roleOf(node.snapshot);
  // A gate prints what it likes, and a reviewer may be at another provider.
  const mask = role === 'executor' ? String : context.redactor(await usersEnvironment(context));
  const variables = taskVariables(state, node, mask);
  const fill = (name: TemplateName, more: object = {}): string =>
    renderTemplate(state.opening.templates[name] ?? '', { ...variables, ...more }).trim();
  const parts: string[] = [];
  if (!hasTask && role === 'executor') {
    parts.push(
      fill('continuation', retryVariables(node)),
      fill('executor-notes', noteVariables(state, node)),
      fill('executor-rules'),
    );
  } else if (!hasTask) {
    const review = await reviewVariables(context, node, session, mask);
    parts.push(fill(TEMPLATES[role], { ...review, brief: fill('review-brief', review) }));
  }
  if (next.say !== 'task') parts.push(fill('follow-up', { [next.say]: true, ...followUpVariables(conversation) }));
  return paragraphs(...parts);
}

/** The text that holds the example of a role's result, which is no answer if the role only repeats it. */
export function examplesFor({ opening }: LoopState, role: Role): string {
  return opening.templates[TEMPLATES[role]] ?? '';
}

function followUpVariables({ next, consent }: Conversation): object {
  switch (next.say) {
    case 'continue': {
      const reply = consent && consent.request === next.request ? replyOf(consent.text) : undefined;
      return {
        request: next.request && quoteLines(next.request),
        answered: reply !== undefined,
        is_allowed: reply && reply.decision !== 'reject',
        refusal: reply?.message,
      };
    }
    case 'wake':
      return { reports: next.results.map(({ report }) => report) };
    case 'concerns':
      return { found: listConcerns(next.concerns) };
    case 'merge':
      return { text: quoteLines(next.text) };
    default:
      return 'text' in next ? { text: next.text } : {};
  }
}

async function reviewVariables(context: DrivenLoop, node: NodeState, session: Session, mask: Mask): Promise<object> {
  const { snapshot, attempts, findings, work } = node;
  const workspace = workspaceOf(context, node);
  const span = [work?.base.tree ?? '', snapshot.context.conversation.session?.tree ?? ''] as const;
  const { changes, patch } =
    roleOf(snapshot) === 'deep_review'
      ? await workspace.diff(...span, (paths) => context.agents(session.agent).denied(session, paths))
      : { changes: await workspace.changes(...span), patch: '' };
  const attempt = attempts.at(-1);
  const checks = new Set(findings?.checks.map(({ path }) => path));
  return {
    changes: listChanges(changes),
    checks_changed: listChanges(changes.filter(({ path }) => checks.has(path))),
    summary: quoteLines(mask(attempt?.summary ?? '')),
    // A report ends with where all of the output is, which a reviewer may not read.
    command_output: mask(attempt?.gates.at(-1)?.report.replace(/\n[^|][^\n]*$/, '') ?? ''),
    concerns: listConcerns(unallowedConcerns(snapshot.context, taskOf(context.log.state, node))),
    explanation: attempt?.raised?.explanation && quoteLines(mask(attempt.raised.explanation)),
    patch: patch && quoteLines(patch.slice(0, LONGEST_PATCH)),
    is_patch_partial: patch === undefined || patch.length > LONGEST_PATCH,
    failures: failuresOf(attempts).map(({ n, claim, reason }) => ({
      n,
      claim: claim && mask(claim),
      reason: quoteLines(mask(reason)),
    })),
  };
}

/** These names are documented for users' templates. What a model or a program wrote is quoted. */
function taskVariables(state: LoopState, { spec, attempts, work }: NodeState, mask: Mask): object {
  const { graph, root, directory, guidance } = state.opening;
  const links = state.topology.upstream(spec.id).map((edge) => linkVariables(state, edge, mask));
  return {
    root: work?.worktree?.folder ?? root,
    subfolder: work?.worktree ? '' : relative(root, directory),
    is_worktree: work?.worktree !== undefined,
    goal: graph.goal.description,
    sources: graph.goal.sources,
    node: { id: spec.id, name: spec.name, description: spec.description },
    has_gate: hasChecks(spec.gate),
    checklist: spec.gate.checklist.map((text, index) => ({ n: index + 1, text })),
    files_exist: spec.gate.filesExist,
    command: spec.gate.command,
    dir: spec.gate.dir,
    constraints: [...new Set([...graph.constraints, ...spec.constraints])],
    skills: spec.skills,
    upstream: links.filter(({ status }) => status === 'DONE'),
    missing: links.filter(({ status }) => status !== 'DONE'),
    answers: attempts
      .flatMap(({ questions }) => questions)
      .filter(({ answer, isPermission }) => answer !== undefined && !isPermission)
      .map(({ question, answer }) => ({ question: quoteLines(mask(question)), answer: mask(answer ?? '') })),
    guidance,
    turn_limit: formatDuration(graph.policy.subagentTimeoutMs),
  };
}

function linkVariables(
  state: LoopState,
  { from, type, category, fallback }: Edge,
  mask: Mask,
): Record<string, string | undefined> {
  const { spec, snapshot, attempts } = nodeOf(state, from);
  return {
    id: from,
    name: spec.name,
    status: state.frontier.status(from),
    type,
    category,
    fallback,
    ...CATEGORIES[category],
    summary: quoteLines(mask(attempts.at(-1)?.summary ?? '')),
    reason: quoteLines(mask(snapshot.context.cause ?? snapshot.context.skip?.reason ?? '')),
  };
}

function retryVariables({ attempts, snapshot }: NodeState): object {
  const previous = attempts.at(-2);
  const diagnosis = snapshot.context.isDiagnosed ? diagnosisOf(previous) : undefined;
  return {
    attempt: countAttempts(attempts),
    failure: previous?.failure && quoteLines(previous.failure.reason),
    diagnosis: diagnosis && {
      cause: quoteLines(diagnosis.cause),
      advice: printable(diagnosis.advice ?? '').replace(/^/gm, '> '),
    },
  };
}

/** What is told after the project's own template too, since that knows nothing of it. */
function noteVariables({ nodes }: LoopState, { attempts, hint }: NodeState): object {
  const failed = [...nodes.values()].filter(
    ({ snapshot, work, findings }) => snapshot.value === 'failed' && !work?.worktree && findings?.fileCount,
  );
  return {
    hint,
    tried: failuresOf(attempts)
      .slice(-MOST_ATTEMPTS)
      .map(({ n, claim, reason }) => ({ n, claim, reason: quoteLines(firstLine(reason)) })),
    leftovers: failed.map(({ spec, findings }) => ({
      id: spec.id,
      files: quoteLines(listNames(findings?.files.map(({ path }) => oneLine(path)) ?? [])),
    })),
  };
}

function failuresOf(attempts: Attempt[]): { n: number; claim?: string; reason: string }[] {
  return attempts.flatMap(({ summary, failure }, index) =>
    failure
      ? {
          n: countAttempts(attempts.slice(0, index + 1)),
          claim: summary && quoteLines(summary),
          reason: failure.reason,
        }
      : [],
  );
}

function listConcerns(concerns: Concern[]): string {
  return concerns.map(({ kind, detail }) => `- ${kind}: ${oneLine(detail)}`).join('\n');
}

function listChanges(changes: Change[]): string {
  const lines = changes
    .slice(0, MOST_PATHS)
    .map(({ path, status, withheld }) => `| ${status} ${oneLine(path)}${withheld ? ` (${withheld}, not shown)` : ''}`);
  if (changes.length > MOST_PATHS) lines.push(`And ${changes.length - MOST_PATHS} more.`);
  return lines.join('\n');
}
