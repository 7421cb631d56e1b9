import { LmasError } from '../../../runtime/errors.ts';
import type { Host } from '../shared/host.ts';
import { codexAdapter } from './adapter.ts';

export const codexHost: Host = {
  adapter: codexAdapter,
  setup: async () => (await import('./setup.ts')).codexSetup,
  engine: () => Promise.reject(new LmasError('Codex cannot play a role from here.', 'Choose another agent.')),
};
