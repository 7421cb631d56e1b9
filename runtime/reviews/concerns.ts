import { GraphNode } from '../../machines/graph/graph.ts';
import type { Concern, Examined } from '../../machines/node/concerns/concern.ts';
import { baseline } from '../../machines/review/authorship.ts';
import { listPaths } from '../../machines/review/chain.ts';
import { lastCompleted, ofKind, type StepOf } from '../../machines/review/history.ts';
import type { Examiner } from '../ports/examiner.ts';
import { frozenPlan } from './inputs.ts';
import { artifacts, type OpenReview } from './store.ts';
import { workspaceOf } from './tree.ts';

/** The user works in the same tree as the builder, so what happens to git and to uncommitted work is no concern. */
const KINDS: Concern['kind'][] = ['hidden-work', 'changed-rules'];

/** Notes git's state and the ignored files that steer agents, as a build begins. */
export async function checkpointRest(review: OpenReview): Promise<string | undefined> {
  return (await (await examinerOf(review)).checkpoint(workspaceOf(review))).rest;
}

/** Examines all that was built as one node, whose task is the plan and whose gate is the proof. */
export async function examineBuild(
  review: OpenReview,
  { plan, commands, timeoutMs, tree }: StepOf<'proof'>['start'],
): Promise<Pick<Examined, 'concerns' | 'checks'>> {
  const [examiner, workspace] = [await examinerOf(review), workspaceOf(review)];
  const { tree: since = tree, rest } = baseline(review.log.state) ?? {};
  const base = { tree: since, rest };
  const node = GraphNode.parse({
    id: 'plan',
    name: review.log.state.opening.planFile,
    description: frozenPlan(review.log, plan),
    constraints: [],
    skills: [],
    skip: false,
    gate: { filesExist: [], checklist: [], timeoutMs, on: 'local', sbatch: [] },
  });
  const now = await examiner.checkpoint(workspace);
  // Each line has a shell of its own, so a `cd` in one must not seem to reach the next.
  const graph = { nodes: commands.map((command) => ({ ...node, gate: { ...node.gate, command } })), protect: [] };
  const { concerns, checks } = await examiner.examine(workspace, { start: base, base, now, graph, node });
  return { concerns: concerns.filter(({ kind }) => KINDS.includes(kind)), checks };
}

/** The code is that of the proof, but git's own files and the ignored ones may have changed since. */
export async function concernsAtInspection(review: OpenReview, step: StepOf<'inspection'>): Promise<Concern[]> {
  const proof = lastCompleted(ofKind(review.log.state.entries, 'proof'));
  if (!proof?.result) return [];
  const { concerns, checks } = await examineBuild(review, { ...proof.start, tree: step.start.tree });
  const ofChecks = proof.result.concerns.filter(({ kind }) => kind === 'changed-checks');
  // A proof by lmas 0.1 had no second run.
  if (checks.length > 0 && !review.log.world.store.exists(artifacts(review.log, proof).recheck)) {
    const paths = listPaths(checks.map(({ path }) => path));
    const detail = `The build changed ${paths}, and the proof has not run without those changes. A new proof does that.`;
    ofChecks.push({ kind: 'changed-checks', detail });
  }
  return [...ofChecks, ...concerns];
}

function examinerOf({ project, log, ports }: OpenReview): Promise<Examiner> {
  return ports.examiner(project, log.dir);
}
