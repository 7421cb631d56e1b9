import { server } from '../hosts/opencode/v1/server.ts';
import { setup } from '../hosts/opencode/v2/server.ts';

/** OpenCode 1 calls `server`, and OpenCode 2 calls `setup`. */
export default { id: 'lmas', server, setup };
