import { openAgents } from '../hosts/all.ts';
import { outsideWaker } from '../hosts/opencode/outside-waker.ts';
import type { PluginOptions } from '../hosts/opencode/shared/parent.ts';
import type { PluginInput } from '../hosts/opencode/v1/api.ts';
import { server } from '../hosts/opencode/v1/server.ts';
import type { Context } from '../hosts/opencode/v2/api.ts';
import { setup } from '../hosts/opencode/v2/server.ts';

const supplied = { openAgents, outsideWaker };

/** OpenCode 1 calls `server`, and OpenCode 2 calls `setup`. */
export default {
  id: 'lmas',
  server: (host: PluginInput, options?: PluginOptions): ReturnType<typeof server> => server(host, options, supplied),
  setup: (host: Context): ReturnType<typeof setup> => setup(host, supplied),
};
