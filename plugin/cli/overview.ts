import { followUntil } from '../../runtime/log/follow.ts';
import { findProjectAround } from '../../runtime/system/project.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { overview } from '../commands/overview.ts';
import { drawOverview } from '../render/overview.ts';
import { report, terminalWidth } from './output.ts';

export type OverviewOptions = { watch?: boolean; json?: boolean };

const CLEAR_SCREEN = '\u001b[H\u001b[J';
const TICK_MS = 1000;

export async function showOverview(options: OverviewOptions): Promise<void> {
  const project = findProjectAround('.');
  const isLiveScreen = options.watch && process.stdout.isTTY && !options.json;
  let shown = '';

  async function show(): Promise<undefined> {
    const now = await overview(project);
    // A pipe gets a new copy only when more than the clock has moved.
    const gist = JSON.stringify(now, (key, value) => (key === 'ms' ? undefined : value));
    if (!isLiveScreen && gist === shown) return;
    shown = gist;
    report(options, now, () => (isLiveScreen ? CLEAR_SCREEN : '') + drawOverview(now, project.root, terminalWidth()));
  }

  await (options.watch ? followUntil(realWorld, [], show, { pollMs: TICK_MS }) : show());
}
