import type { NodeStatus } from '../../machines/graph/graph.ts';
import type { NodeView } from '../../machines/loop/view.ts';
import { counted } from '../../runtime/text.ts';

export const STATUS_ICONS: Record<NodeStatus, string> = { DONE: '✅', WIP: '🔄', FAIL: '❌', SKIP: '⏭️', NEW: '⬜' };

/** `3 DONE, 1 WIP, 4 NEW`. */
export function tally(statuses: readonly NodeStatus[]): string {
  return Object.keys(STATUS_ICONS)
    .map((status) => ({ status, count: statuses.filter((each) => each === status).length }))
    .flatMap(({ status, count }) => (count > 0 ? `${count} ${status}` : []))
    .join(', ');
}

type NodeWithConcerns = Pick<NodeView, 'status' | 'concerns'>;

/** `3 DONE, 1 FAIL, 2 with concerns`. */
export function tallyNodes(nodes: readonly NodeWithConcerns[]): string {
  const withConcerns = nodes.filter(({ concerns }) => concerns.length > 0).length;
  return tally(nodes.map(({ status }) => status)) + (withConcerns > 0 ? `, ${withConcerns} with concerns` : '');
}

export function iconOf({ status, concerns }: NodeWithConcerns): string {
  return status === 'DONE' && concerns.length > 0 ? '⚠️' : STATUS_ICONS[status];
}

export function statusLabel(node: NodeWithConcerns): string {
  return `${iconOf(node)} ${node.status}${node.concerns.length > 0 ? ` (${counted(node.concerns.length, 'concern')})` : ''}`;
}
