import type { Host } from '../shared/host.ts';
import { openCodeAdapter } from './adapter.ts';

export const openCodeHost: Host = {
  adapter: openCodeAdapter,
  setup: async () => (await import('./setup.ts')).openCodeSetup,
  engine: async (project) => (await import('./isolated.ts')).openCodeAgent(project),
};
