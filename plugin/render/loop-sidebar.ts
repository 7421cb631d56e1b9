import { isOpen } from '../../machines/loop/state.ts';
import type { NodeView } from '../../machines/loop/view.ts';
import { type LoopLog, latestLoop, loopStore, loopView } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { firstLine } from '../../runtime/text.ts';
import { iconOf } from './graph-status.ts';
import { nextCommand } from './loop.ts';
import type { SidebarRow, SidebarSection } from './sidebar-section.ts';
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
      // The sidebar is narrow, and its loop is always the one that a command without --loop acts on.
      const next = view.next && nextCommand({ ...view.next, loop: undefined }, 'session');
      return [
        { text: ' ', tone: 'muted' },
        { text: `Loop ${view.status}, ${done}/${view.nodes.length} done`, tone: 'title' },
        muted(spent(view)),
        ...nodeRows(view.nodes),
        ...(next ? [{ text: `Next: ${next}`, tone: 'plain' } as const] : []),
      ];
    },
  };
}

/** Of many nodes, those that matter now, and those around the first of them. */
function nodeRows(nodes: NodeView[]): SidebarRow[] {
  const focus = ['WIP', 'FAIL', 'NEW'].map((wanted) => nodes.findIndex(({ status }) => status === wanted));
  const wantedFirst = (focus.find((index) => index >= 0) ?? nodes.length) - NODES_BEFORE;
  const first = Math.max(0, Math.min(wantedFirst, nodes.length - MOST_NODES));
  const matters = ({ status, concerns }: NodeView): boolean => status === 'WIP' || concerns.length > 0;
  const [above, below] = [nodes.slice(0, first), nodes.slice(first + MOST_NODES)];
  const rest = (some: NodeView[], where: string): SidebarRow[] => {
    const count = some.filter((node) => !matters(node)).length;
    return count > 0 ? [muted(`${count} ${where}`)] : [];
  };
  const shown = [...above.filter(matters), ...nodes.slice(first, first + MOST_NODES), ...below.filter(matters)];
  return [...rest(above, 'above'), ...shown.flatMap(rowsOf), ...rest(below, 'more')];
}

function rowsOf(node: NodeView): SidebarRow[] {
  const { id, status, note, doing, concerns } = node;
  const lines = [...concerns.map(({ kind }) => kind), note, status === 'WIP' && spent(node), doing];
  return [
    { text: `${iconOf(node)} ${id}`, tone: status === 'WIP' ? 'plain' : 'muted' },
    ...lines.flatMap((line) => (line ? muted(`   ${firstLine(line)}`) : [])),
  ];
}

function muted(text: string): SidebarRow {
  return { text, tone: 'muted' };
}
