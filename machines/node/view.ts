import type { NodeStatus } from '../graph/graph.ts';
import type { Role } from '../graph/models.ts';
import type { NodeSnapshot } from './machine.ts';

/** What only a person can settle: a question from the executor or about the gate, or the host's request for a permission. */
export type Question = { kind: 'blocked' | 'permission'; text: string };

type Value = NodeSnapshot['value'];

const STATUSES: Partial<Record<Value, NodeStatus>> = { pending: 'NEW', done: 'DONE', skipped: 'SKIP', failed: 'FAIL' };

const ROLES: Partial<Record<Value, Role>> = {
  lightReview: 'light_review',
  deepReview: 'deep_review',
  rootCause: 'root_cause',
};

export function statusOf({ value }: NodeSnapshot): NodeStatus {
  return STATUSES[value] ?? 'WIP';
}

export function roleOf({ value }: NodeSnapshot): Role {
  return ROLES[value] ?? 'executor';
}

export function questionOf({ value, context: { question = '', conversation } }: NodeSnapshot): Question | undefined {
  if (value === 'waiting' || value === 'gateBlocked') return { kind: 'blocked', text: question };
  const hold = conversation.turn?.hold;
  if (hold?.cause !== 'permission' || conversation.consent?.request === hold.detail) return undefined;
  return { kind: 'permission', text: hold.detail };
}

/** The node's state in a few words. */
export function phaseOf(node: NodeSnapshot): string {
  if (node.context.setup?.run !== undefined) return 'setting up';
  if (node.context.heldBy) return `waiting for you to finish or abort your git ${node.context.heldBy}`;
  if (node.value === 'queued') return 'waiting to land';
  return questionOf(node) ? 'waiting' : (ROLES[node.value]?.replace('_', ' ') ?? node.value);
}
