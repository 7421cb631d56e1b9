import { sidebar } from '../shared/sidebar.ts';

type Location = { directory: string };

type Tui = {
  data: { session: { get(id: string): { location: Location } | undefined }; location: { default(): Location } };
  theme: { text: { base: unknown; muted: unknown } };
  ui: { slot(slot: { append: string; render(props: { sessionID: string }): unknown }): void };
};

export function setup(host: Tui): void {
  host.ui.slot({
    append: 'sidebar.content',
    render: (props) =>
      sidebar({
        directory: (host.data.session.get(props.sessionID)?.location ?? host.data.location.default()).directory,
        session: () => props.sessionID,
        colour: (tone) => (tone === 'muted' ? host.theme.text.muted : host.theme.text.base),
      }),
  });
}
