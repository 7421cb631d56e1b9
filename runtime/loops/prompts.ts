import { relative } from 'node:path';
import type { Edge } from '../../machines/graph/graph.ts';
import { hasChecks } from '../../machines/graph/graph.ts';
import { type LoopState, type NodeState, nodeOf } from '../../machines/loop/state.ts';
import type { Change } from '../../machines/node/concerns/concern.ts';
import { diagnosisOf } from '../../machines/node/history.ts';
import { roleOf } from '../../machines/node/view.ts';
import { changesBetween, diffBetween } from '../git/diff.ts';
import type { WorkTree } from '../git/snapshot.ts';
import { renderTemplate } from '../template.ts';
import { oneLine, quoteLines } from '../text.ts';
import { formatDuration } from '../time.ts';
import type { TemplateName } from './templates.ts';

const LONGEST_PATCH = 100_000;
const MOST_PATHS = 200;

/** What an edge's category means to the node at its end, when the upstream node is done and when it is not. */
const CATEGORIES: Record<Edge['category'], { need: string; lack: string }> = {
  data: { need: 'Your task uses what it produced.', lack: 'the data that it was to produce may be absent' },
  interface: {
    need: 'Build on the interface that it provides, as it stands.',
    lack: 'the interface that it was to provide may be absent',
  },
  sequence: { need: 'It only had to come first.', lack: 'do not count on its effects' },
};

const TEST_OR_SCRIPT =
  /(^|[/._-])(tests?|specs?|conftest|scripts?|ci|github)([/._-]|$)|\.(sh|snap|config\.\w+)$|(^|\/)(package\.json|makefile|justfile|pyproject\.toml|tox\.ini)$/i;

/** The next prompt for the node's current role. */
export async function composePrompt(state: LoopState, node: NodeState, tree: WorkTree): Promise<string> {
  const { cue, session } = node.snapshot.context.conversation;
  const variables = taskVariables(state, node);
  const fill = (name: TemplateName, more: object = {}): string =>
    renderTemplate(state.opening.templates[name] ?? '', { ...variables, ...more }).trim();

  if (cue.say !== 'task') {
    const reports = cue.say === 'wake' ? cue.results.map(({ report }) => report) : [];
    return fill('follow-up', { ...cue, [cue.say]: true, reports });
  }
  const role = roleOf(node.snapshot);
  if (role === 'executor') return `${fill('continuation', retryVariables(node))}\n\n${fill('executor-rules')}`;

  const span = [node.snapshot.context.base ?? '', session?.tree ?? ''] as const;
  const changes = changesBetween(tree, ...span);
  const attempt = node.attempts.at(-1);
  const review = {
    brief: fill('review-brief', { changes: listChanges(changes) }),
    summary: quoteLines(attempt?.summary ?? ''),
  };
  switch (role) {
    case 'light_review':
      return fill('light-review', { ...review, command_output: attempt?.gates.at(-1)?.report });
    case 'deep_review': {
      const { patch } = await diffBetween(tree, ...span);
      const { command = '' } = node.spec.gate;
      const checks = changes.filter(({ path }) => TEST_OR_SCRIPT.test(path) || command.includes(path));
      return fill('deep-review', {
        ...review,
        checks_changed: listChanges(checks),
        patch: patch && quoteLines(patch.slice(0, LONGEST_PATCH)),
        is_patch_partial: patch === undefined || patch.length > LONGEST_PATCH,
      });
    }
    case 'root_cause': {
      const failures = node.attempts.flatMap(({ summary, failure }, index) =>
        failure ? { n: index + 1, claim: summary && quoteLines(summary), reason: quoteLines(failure.reason) } : [],
      );
      return fill('root-cause', { ...review, failures });
    }
  }
}

/** These names are documented for users' templates. What a model or a program wrote is quoted. */
function taskVariables(state: LoopState, { spec, attempts }: NodeState): object {
  const { graph, root, directory, guidance } = state.opening;
  const links = state.topology.upstream(spec.id).map((edge) => linkVariables(state, edge));
  return {
    root,
    subfolder: relative(root, directory),
    goal: graph.goal.description,
    sources: graph.goal.sources,
    node: { id: spec.id, name: spec.name, description: spec.description },
    has_gate: hasChecks(spec.gate),
    checklist: spec.gate.checklist.map((text, index) => ({ n: index + 1, text })),
    files_exist: spec.gate.filesExist,
    command: spec.gate.command,
    constraints: [...new Set([...graph.constraints, ...spec.constraints])],
    skills: spec.skills,
    upstream: links.filter(({ status }) => status === 'DONE'),
    missing: links.filter(({ status }) => status !== 'DONE'),
    answers: attempts
      .flatMap(({ questions }) => questions)
      .flatMap(({ question, answer }) => (answer === undefined ? [] : { question: quoteLines(question), answer })),
    guidance,
    turn_limit: formatDuration(graph.policy.subagentTimeoutMs),
  };
}

function linkVariables(state: LoopState, { from, type, category, fallback }: Edge): Record<string, string | undefined> {
  const { spec, snapshot, attempts } = nodeOf(state, from);
  return {
    id: from,
    name: spec.name,
    status: state.frontier.status(from),
    type,
    category,
    fallback,
    ...CATEGORIES[category],
    summary: quoteLines(attempts.at(-1)?.summary ?? ''),
    reason: quoteLines(snapshot.context.cause ?? snapshot.context.skip?.reason ?? ''),
  };
}

function retryVariables({ attempts, snapshot }: NodeState): object {
  const previous = attempts.at(-2);
  const diagnosis = snapshot.context.isDiagnosed ? diagnosisOf(previous) : undefined;
  return {
    attempt: attempts.length,
    failure: previous?.failure && quoteLines(previous.failure.reason),
    diagnosis: diagnosis && { cause: quoteLines(diagnosis.cause), advice: quoteLines(diagnosis.advice ?? '') },
  };
}

function listChanges(changes: Change[]): string {
  const lines = changes
    .slice(0, MOST_PATHS)
    .map(({ path, status, withheld }) => `| ${status} ${oneLine(path)}${withheld ? ` (${withheld}, not shown)` : ''}`);
  if (changes.length > MOST_PATHS) lines.push(`And ${changes.length - MOST_PATHS} more.`);
  return lines.join('\n');
}
