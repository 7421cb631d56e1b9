import type { Engine, Host } from '../shared/host.ts';
import { claudeAdapter } from './adapter.ts';

export const claudeHost: Host = {
  adapter: claudeAdapter,
  setup: async () => (await import('./setup.ts')).claudeSetup,
  async engine(project): Promise<Engine> {
    const { HeadlessEngine } = await import('../shared/headless/engine.ts');
    return new HeadlessEngine(project, (await import('./headless.ts')).headlessClaude);
  },
};
