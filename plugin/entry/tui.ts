import { tui } from '../hosts/opencode/v1/tui.ts';
import { setup } from '../hosts/opencode/v2/tui.ts';

/** OpenCode 1 calls `tui`, and OpenCode 2 calls `setup`. */
export default { id: 'lmas', tui, setup };
