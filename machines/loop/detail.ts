import type { Gate } from '../graph/graph.ts';
import type { Usage } from '../node/events.ts';
import { type Attempt, attemptName, usageOf } from '../node/history.ts';
import type { Commit } from './events.ts';
import type { LoopState, NodeState } from './state.ts';
import { type Activity, type NodeView, viewNode } from './view.ts';

export type AttemptDetail = Attempt & Usage & { name: string; ms: number };

/** All that is known of one node. */
export type NodeDetail = NodeView & {
  description: string;
  constraints: string[];
  gate: Gate;
  hint?: string;
  /** Where its work is, if that has not landed. */
  worktree?: string;
  commit?: Commit;
  /** Why its gate was not checked on the final tree. */
  whyUnchecked?: string;
  history: AttemptDetail[];
};

export function detailNode(state: LoopState, node: NodeState, now: number, activity?: Activity): NodeDetail {
  const { spec, attempts, hint, work, commit, whyUnchecked } = node;
  return {
    ...viewNode(state, node, now, activity),
    description: spec.description,
    constraints: [...state.opening.graph.constraints, ...spec.constraints],
    gate: spec.gate,
    hint,
    worktree: work?.worktree?.folder,
    commit,
    whyUnchecked,
    history: attempts.map((attempt, index) => ({
      ...attempt,
      ...usageOf([attempt]),
      changed: attempt.changed && { files: attempt.changed.files, fileCount: attempt.changed.fileCount },
      sessions: attempt.sessions.map((session) => ({ ...session, folder: session.folder ?? state.opening.directory })),
      name: attemptName(attempts, index),
      ms: attempt.updatedAt - attempt.startedAt,
    })),
  };
}
