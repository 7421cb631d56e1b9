import type { NodeStatus } from '../../machines/graph/graph.ts';
import type { Usage } from '../../machines/node/events.ts';
import type { AnyLog } from '../../runtime/log/store.ts';
import type { WorkStatus } from './work-status.ts';

export type WorkKind = AnyLog['definition']['kind'];

/** A row of an overview. Only a loop has a `goal` and `nodes`, and only a run can be `partOf` other work. */
export type WorkRow = WorkStatus &
  Partial<Usage> & { kind: WorkKind; goal?: string; nodes?: Partial<Record<NodeStatus, number>>; partOf?: string };

/** `key` stands for the project in an address. */
export type ProjectName = { key: string; name: string; root: string };

/** Only an overview of several projects names each row's. */
export type OverviewRow = WorkRow & { project?: ProjectName };

export type Overview = Record<WorkStatus['phase'], OverviewRow[]>;
