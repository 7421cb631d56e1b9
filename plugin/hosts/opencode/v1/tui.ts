import { sidebar } from '../shared/sidebar.ts';

type Tui = {
  state: { path: { directory: string } };
  theme: { current: { text: unknown; textMuted: unknown } };
  slots: {
    register(plugin: {
      order: number;
      slots: { sidebar_content(context: unknown, props: { session_id: string }): unknown };
    }): void;
  };
};

/** Between the host's Context and LSP blocks. */
const ORDER = 150;

export async function tui({ slots, state, theme }: Tui): Promise<void> {
  slots.register({
    order: ORDER,
    slots: {
      sidebar_content: (_, props) =>
        sidebar({
          directory: state.path.directory,
          session: () => props.session_id,
          colour: (tone) => (tone === 'muted' ? theme.current.textMuted : theme.current.text),
        }),
    },
  });
}
