import { isDeepStrictEqual } from 'node:util';
import { jsx } from '@opentui/solid/jsx-runtime';
import { createMemo, createSignal, onCleanup } from 'solid-js';
import { explain } from '../../../../runtime/errors.ts';
import { follow } from '../../../../runtime/log/follow.ts';
import { findProject } from '../../../../runtime/system/project.ts';
import { realWorld } from '../../../../runtime/system/world.ts';
import { sidebarSections } from '../../../render/sidebar.ts';
import type { SidebarRow } from '../../../render/sidebar-section.ts';
import { cell, fit } from '../../../render/table.ts';

/** What the sidebar reads from the host. Each is asked again when the host's answer changes. */
export type SidebarHost = { directory: string; session(): string; colour(tone: SidebarRow['tone']): unknown };

const COLUMNS = 36;
/** Elapsed times are shown to the second. */
const TICK_MS = 1000;

/** The element for the sidebar's slot. It follows the project's logs for as long as the host shows it. */
export function sidebar({ directory, session, colour }: SidebarHost): unknown {
  const sections = sidebarSections(findProject(directory));
  // A new object after each look, so that the rows are worked out again.
  const [look, setLook] = createSignal<{ failure?: string }>({});

  const follower = follow(
    realWorld,
    () => {
      const paths = sections.flatMap((section) => section.refresh());
      setLook({});
      return paths;
    },
    (error) => setLook({ failure: explain(error) }),
    TICK_MS,
  );
  onCleanup(() => void follower.stop());

  const currentRows = (): SidebarRow[] => {
    const { failure } = look();
    return failure
      ? [{ text: `LMAS: ${failure}`, tone: 'muted' }]
      : sections.flatMap((section) => section.rows(session()));
  };
  const rows = createMemo<SidebarRow[]>(currentRows, [], { equals: isDeepStrictEqual });

  const line = ({ text, tone }: SidebarRow): unknown => {
    const shown = fit(cell(text.slice(0, 10 * COLUMNS)), COLUMNS);
    return jsx('text', { fg: colour(tone), children: tone === 'title' ? jsx('b', { children: shown }) : shown });
  };
  return jsx('box', {
    get children(): unknown[] {
      return rows().map(line);
    },
  });
}
