import { isOpen } from '../../machines/loop/state.ts';
import type { NodeView } from '../../machines/loop/view.ts';
import { type LoopLog, latestLoop, loopStore, loopView } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { firstLine } from '../../runtime/text.ts';
import { STATUS_ICONS } from './graph-status.ts';
import { nextCommand } from './loop.ts';
import type { SidebarRow, SidebarSection } from './sidebar.ts';
import { spent } from './usage.ts';

const MOST_NODES = 8;
const NODES_BEFORE = 2;

/** An unfinished loop shows in every session of its project, and an ended one in the session that started it. */
export function loopSection(project: Project): SidebarSection {
  const store = loopStore(project);
  let known: { ids: string; log: LoopLog | undefined } | undefined;
  return {
    refresh(): string[] {
      const ids = store.ids().join();
      known = { ids, log: (ids === known?.ids && known.log?.refresh()) || latestLoop(project) };
      return [store.dir, ...(known.log ? [known.log.file] : [])];
    },
    rows(session): SidebarRow[] {
      const log = known?.log;
      if (!log?.isReadable || log.readOnly || !(isOpen(log.state) || log.state.opening.session === session)) return [];
      const view = loopView(log);
      const done = view.nodes.filter(({ status }) => status === 'DONE').length;
      return [
        { text: ' ', tone: 'muted' },
        { text: `Loop ${view.status}, ${done}/${view.nodes.length} done`, tone: 'title' },
        muted(spent(view)),
        ...nodeRows(view.nodes),
        ...(view.next ? [{ text: `Next: ${nextCommand(view.next, 'session')}`, tone: 'plain' } as const] : []),
      ];
    },
  };
}

/** Of many nodes, those around the one that matters now. */
function nodeRows(nodes: NodeView[]): SidebarRow[] {
  const focus = ['WIP', 'FAIL', 'NEW'].map((wanted) => nodes.findIndex(({ status }) => status === wanted));
  const wantedFirst = (focus.find((index) => index >= 0) ?? nodes.length) - NODES_BEFORE;
  const first = Math.max(0, Math.min(wantedFirst, nodes.length - MOST_NODES));
  const later = nodes.length - first - MOST_NODES;
  return [
    ...(first > 0 ? [muted(`${first} above`)] : []),
    ...nodes
      .slice(first, first + MOST_NODES)
      .flatMap(({ id, status, note }): SidebarRow[] => [
        { text: `${STATUS_ICONS[status]} ${id}`, tone: status === 'WIP' ? 'plain' : 'muted' },
        ...(note ? [muted(`   ${firstLine(note)}`)] : []),
      ]),
    ...(later > 0 ? [muted(`${later} more`)] : []),
  ];
}

function muted(text: string): SidebarRow {
  return { text, tone: 'muted' };
}
