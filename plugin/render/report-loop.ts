import { type GraphNode, hasChecks } from '../../machines/graph/graph.ts';
import { modelName } from '../../machines/graph/models.ts';
import type { LoopState, NodeState } from '../../machines/loop/state.ts';
import { type NodeView, viewNode } from '../../machines/loop/view.ts';
import type { RunResult } from '../../machines/node/events.ts';
import { type Attempt, attemptName, type RoleSession } from '../../machines/node/history.ts';
import type { LoopLog } from '../../runtime/loops/store.ts';
import { bullets, code, fenced, grid, plain } from '../../runtime/markdown.ts';
import { firstLine, paragraphs } from '../../runtime/text.ts';
import { drawMermaid } from './graph-mermaid.ts';
import { iconOf, statusLabel, tallyNodes } from './graph-status.ts';
import { figures, type Spending } from './report-parts.ts';

/** GitHub draws no more edges than this, and a page with more nodes cannot be read. */
const MOST_DRAWN = { nodes: 200, edges: 500 };

export function loopOutcome(log: LoopLog): string {
  const { loop } = log.state;
  const status = loop.value === 'running' ? 'unfinished' : loop.value;
  return `**The loop is ${status}:** ${tallyNodes(viewNodes(log))}.`;
}

/** The graph, and every attempt at each of its nodes. */
export function loopSections(log: LoopLog): string {
  const { opening, nodes } = log.state;
  const { graph, file, branch } = opening;
  const isDrawn = graph.nodes.length <= MOST_DRAWN.nodes && graph.edges.length <= MOST_DRAWN.edges;
  const views = viewNodes(log);
  const icons = new Map(views.map((node) => [node.id, iconOf(node)]));
  const rows = views.map((node) => [
    plain(node.id),
    statusLabel(node),
    String(node.attempts),
    ...(node.attempts > 0 ? figures(node) : ['', '', '']),
  ]);
  const tried = [...nodes.values()].filter(({ attempts }) => attempts.length > 0);
  return paragraphs(
    '## Task graph',
    `${code(file.path)} (SHA-256 ${code(file.sha256)}), run as ${code(log.id)}${branch ? ` on ${code(branch)}` : ''}.`,
    isDrawn
      ? fenced(
          drawMermaid(graph, (id) => icons.get(id) ?? ''),
          'mermaid',
        )
      : 'It is too large to draw here.',
    grid(['Node', 'Status', 'Attempts', 'Time', 'Tokens', 'Cost'], rows),
    concernSection(log),
    tried.length > 0 &&
      paragraphs('<details><summary>Attempts and evidence</summary>', ...tried.map(evidence), '</details>'),
  );
}

export function loopSpending({ nodes, removed }: LoopState): Spending[] {
  return [...nodes.values(), ...removed]
    .flatMap(({ attempts }) => attempts.flatMap(({ sessions }) => sessions))
    .map(({ role, agent, model, usage }) => ({
      role: role.replace('_', ' '),
      model: modelName({ ...model, agent: agent === 'opencode' ? undefined : agent }),
      ...usage,
    }));
}

/** What the loop's record does not show, as Markdown sentences. */
export function loopGaps(log: LoopLog): string[] {
  const { opening, topology } = log.state;
  const nodes = viewNodes(log);
  const done = nodes.filter(({ status }) => status === 'DONE').map(({ id }) => topology.node(id));
  const named = (lead: string, some: { id: string }[]): string[] =>
    some.length > 0 ? [`${lead}: ${some.map(({ id }) => code(id)).join(', ')}.`] : [];
  return [
    ...nodes.flatMap(({ id, status, note = '' }) =>
      status === 'FAIL' ? `${code(id)} failed: ${plain(firstLine(note))}` : [],
    ),
    ...skipsByReason(nodes),
    ...nodes.flatMap(({ id, concerns }) =>
      concerns.map(({ kind }) => `${code(id)} has the concern ${code(kind)}, which nobody has accepted.`),
    ),
    ...[...log.state.nodes.values()].flatMap(({ spec, whyUnchecked }) =>
      whyUnchecked ? `The gate of ${code(spec.id)} was not checked on the final tree: ${plain(whyUnchecked)}.` : [],
    ),
    ...[...log.state.nodes.values()].flatMap(({ spec, attempts, snapshot }) => {
      const left = (snapshot.value === 'done' && attempts.at(-1)?.ignored?.left) || [];
      return left.length > 0
        ? `${code(spec.id)} wrote ignored files that did not land: ${left.map(code).join(', ')}.`
        : [];
    }),
    ...named(
      'Not finished',
      nodes.filter(({ status }) => status === 'NEW' || status === 'WIP'),
    ),
    ...named(
      'Done with no gate',
      done.filter(({ gate }) => !hasChecks(gate)),
    ),
    ...named(
      'Done with no command run to check them',
      done.filter(({ gate }) => hasChecks(gate) && gate.command === undefined),
    ),
    ...(opening.graph.policy.deepReview ? [] : ["Deep review was off, so no node's diff was read as it finished."]),
  ];
}

/** An imported plan may have dozens of tasks that were finished before the loop. */
function skipsByReason(nodes: NodeView[]): string[] {
  const skipped = nodes.filter(({ status }) => status === 'SKIP');
  return [...new Set(skipped.map(({ note }) => note))].map((reason) => {
    const ids = skipped.filter(({ note }) => note === reason).map(({ id }) => code(id));
    return `${ids.join(', ')} ${ids.length > 1 ? 'were' : 'was'} skipped: ${plain(firstLine(reason ?? ''))}`;
  });
}

/** Those that are open, with the executor's explanation, and those that were allowed or accepted. */
function concernSection(log: LoopLog): string {
  const rows = viewNodes(log).flatMap(({ id, concerns, settled, explanation }) => [
    ...concerns.map(({ kind, detail }) => [
      plain(id),
      code(kind),
      'open',
      plain(explanation ? `${detail} The agent says: ${explanation}` : detail),
    ]),
    ...settled.map(({ kind, detail, by }) => [plain(id), code(kind), by, plain(detail)]),
  ]);
  return rows.length > 0 ? paragraphs('### Concerns', grid(['Node', 'Kind', 'State', 'Detail'], rows)) : '';
}

/** As of the log's last record, so that one log always gives the same report. */
function viewNodes({ state, updatedAt }: LoopLog): NodeView[] {
  return [...state.nodes.values()].map((node) => viewNode(state, node, updatedAt));
}

function evidence({ spec, snapshot, attempts, findings, commit }: NodeState): string {
  const { command, filesExist } = spec.gate;
  const describe = (attempt: Attempt, index: number): string => {
    const hasPassed = snapshot.value === 'done' && index === attempts.length - 1;
    const { failure } = attempt;
    const ending = failure ? 'failed.' : 'has no result that counts.';
    // Only a reason's first line is shown: the rest is a command's output, which is not for a public page.
    const why = failure && failure.stage !== 'command' ? [`Why it failed: ${plain(firstLine(failure.reason))}`] : [];
    const details = [
      ...attempt.jobs.map((job) => `It slept on the job ${code(job.run)}, which ${ended(job)}.`),
      ...attempt.questions.map(
        ({ question, answer }) =>
          `Asked: ${plain(question)} ${answer === undefined ? 'Not answered.' : `Answered: ${plain(answer)}`}`,
      ),
      ...(attempt.summary ? [`The executor said: ${plain(attempt.summary)}`] : []),
      ...(hasPassed && filesExist.length > 0 ? [`Found: ${filesExist.map(code).join(', ')}.`] : []),
      // A gate runs again after a concern's turn and after a merge, mostly with the same result.
      ...attempt.gates
        .map((gate) => `The gate's command ${ended(gate)}.`)
        .filter((line, at, lines) => line !== lines[at - 1]),
      ...(attempt.swapped ? [`With the checks as they were, it ${ended(attempt.swapped)}.`] : []),
      ...attempt.merges.map((problem) => `After a merge it went back to its executor: ${plain(firstLine(problem))}`),
      ...attempt.sessions.flatMap((session) => judgements(spec, session)),
      ...why,
    ];
    return `${attemptName(attempts, index)} ${hasPassed ? 'passed.' : ending}\n${bullets(details)}`.trimEnd();
  };
  return paragraphs(
    `### ${code(spec.id)}${spec.name === spec.id ? '' : ` ${plain(spec.name)}`}`,
    command && fenced(command, 'sh'),
    bullets(attempts.map(describe)),
    findings !== undefined &&
      findings.fileCount > 0 &&
      `Files: ${findings.files.map(({ path }) => code(path)).join(', ')}${findings.fileCount > findings.files.length ? ` and ${findings.fileCount - findings.files.length} more` : ''}.`,
    commit && ('commit' in commit ? `Committed as ${code(commit.commit)}.` : `Not committed: ${plain(commit.skipped)}`),
  );
}

function judgements({ gate }: GraphNode, { result }: RoleSession): string[] {
  const because = (evidence: string): string => (evidence ? ` (${plain(evidence)})` : '');
  switch (result?.kind) {
    case 'checklist':
      return result.items.map(
        ({ n, met, evidence }) =>
          `${met ? 'Met' : 'Not met'}: ${plain(gate.checklist[n - 1] ?? '')}${because(evidence)}`,
      );
    case 'findings':
      if (result.findings.length === 0) return ['The deep review found nothing.'];
      return result.findings.map(
        ({ severity, title, evidence }) => `Deep review, ${severity}: ${plain(title)}${because(evidence)}`,
      );
    case 'diagnosis':
      return [`Root cause: ${plain(result.cause)}`, ...(result.advice ? [`Advice: ${plain(result.advice)}`] : [])];
    default:
      return [];
  }
}

function ended({ outcome, exitCode }: RunResult): string {
  const hasExited = (outcome === 'succeeded' || outcome === 'failed') && exitCode !== undefined;
  return hasExited ? `exited with ${exitCode}` : `ended as ${outcome.toUpperCase()}`;
}
