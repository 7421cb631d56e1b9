import { followUntil } from '../../runtime/log/follow.ts';
import { findProjectAround } from '../../runtime/system/project.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { oneLine } from '../../runtime/text.ts';
import { followOverview } from '../commands/overview.ts';
import { userProjects } from '../commands/projects.ts';
import { drawOverview } from '../render/overview.ts';
import { report, terminalWidth } from './output.ts';

export type OverviewOptions = { all?: boolean; watch?: boolean; json?: boolean };

const CLEAR_SCREEN = '\u001b[H\u001b[J';
const TICK_MS = 1000;
const MOST_ENDED = 6;
const MOST_ENDED_OF_ALL = 20;

export async function showOverview(options: OverviewOptions): Promise<void> {
  const { all = false } = options;
  const project = findProjectAround('.');
  const look = followOverview({ mostEnded: all ? MOST_ENDED_OF_ALL : MOST_ENDED, catchUp: true, isAcross: all });
  const isLiveScreen = options.watch && process.stdout.isTTY && !options.json;
  let shown = '';

  async function show(): Promise<undefined> {
    const { overview, problems } = await look(all ? userProjects(project) : [project]);
    // A pipe gets a new copy only when more than the clock has moved.
    const withoutTimes = JSON.stringify(overview, (key, value) => (key === 'ms' ? undefined : value));
    if (!isLiveScreen && withoutTimes === shown) return;
    shown = withoutTimes;
    const drawn = (): string => drawOverview(overview, all ? undefined : project.root, terminalWidth());
    report(options, overview, () => (isLiveScreen ? CLEAR_SCREEN : '') + drawn());
    for (const problem of problems) console.error(`lmas: ${oneLine(problem)}`);
  }

  await (options.watch ? followUntil(realWorld, [], show, { pollMs: TICK_MS }) : show());
}
