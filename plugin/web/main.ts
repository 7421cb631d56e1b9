export type UiOptions = { port?: number; open: boolean; json?: boolean };

export async function serveUi(_options: UiOptions): Promise<void> {}
