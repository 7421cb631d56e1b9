import { tui } from './opencode1/tui.ts';
import { setup } from './opencode2/tui.ts';

/** OpenCode 1 calls `tui`, and OpenCode 2 calls `setup`. */
export default { id: 'lmas', tui, setup };
