import { LmasError } from '../../../runtime/errors.ts';
import type { Host } from '../shared/host.ts';
import { claudeAdapter } from './adapter.ts';

export const claudeHost: Host = {
  adapter: claudeAdapter,
  setup: async () => (await import('./setup.ts')).claudeSetup,
  engine: () => Promise.reject(new LmasError('Claude Code cannot play a role from here.', 'Choose another agent.')),
};
