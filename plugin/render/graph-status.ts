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

type Doubted = Pick<NodeView, 'status' | 'concerns'>;

/** `3 DONE, 1 FAIL, 2 with concerns`. */
export function tallyNodes(nodes: readonly Doubted[]): string {
  const doubted = nodes.filter(({ concerns }) => concerns.length > 0).length;
  return tally(nodes.map(({ status }) => status)) + (doubted > 0 ? `, ${doubted} with concerns` : '');
}

export function iconOf({ status, concerns }: Doubted): string {
  return status === 'DONE' && concerns.length > 0 ? '⚠️' : STATUS_ICONS[status];
}

export function statusLabel(node: Doubted): string {
  return `${iconOf(node)} ${node.status}${node.concerns.length > 0 ? ` (${counted(node.concerns.length, 'concern')})` : ''}`;
}
