import { server } from './opencode1/server.ts';
import { setup } from './opencode2/server.ts';

/** OpenCode 1 calls `server`, and OpenCode 2 calls `setup`. */
export default { id: 'lmas', server, setup };
