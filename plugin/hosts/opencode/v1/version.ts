import * as z from 'zod';
import { requireSupported } from '../shared/find.ts';
import type { Api } from '../shared/server-api.ts';

/** Call it before a prompt. The plugin loads in any release, and the host need not be the `opencode` on PATH. */
export async function requireSupportedHost(api: Api): Promise<void> {
  requireSupported(z.object({ version: z.string() }).parse(await api('GET', '/global/health')).version);
}
