export type SidebarRow = { text: string; tone: 'title' | 'plain' | 'muted' };

/** One part of the sidebar. It only reads. */
export type SidebarSection = {
  /** Catches up with the logs, and returns the paths whose change calls for doing so again. */
  refresh(): string[];
  rows(session: string): SidebarRow[];
};
