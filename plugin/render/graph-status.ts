import type { NodeStatus } from '../../machines/graph/graph.ts';

export const STATUS_ICONS: Record<NodeStatus, string> = { DONE: '✅', WIP: '🔄', FAIL: '❌', SKIP: '⏭️', NEW: '⬜' };

/** `3 DONE, 1 WIP, 4 NEW`. */
export function tally(statuses: readonly NodeStatus[]): string {
  return Object.keys(STATUS_ICONS)
    .map((status) => ({ status, count: statuses.filter((each) => each === status).length }))
    .flatMap(({ status, count }) => (count > 0 ? `${count} ${status}` : []))
    .join(', ');
}
