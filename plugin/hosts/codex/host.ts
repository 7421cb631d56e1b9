import type { Engine, Host } from '../shared/host.ts';
import { codexAdapter } from './adapter.ts';

export const codexHost: Host = {
  adapter: codexAdapter,
  setup: async () => (await import('./setup.ts')).codexSetup,
  async engine(project): Promise<Engine> {
    const { HeadlessEngine } = await import('../shared/headless/engine.ts');
    return new HeadlessEngine(project, (await import('./headless.ts')).headlessCodex);
  },
};
