import { clip } from '../../runtime/text.ts';
import { formatDuration } from '../../runtime/time.ts';
import type { Overview, OverviewRow } from './overview-rows.ts';
import { cell, fit, padTo } from './table.ts';
import { dollars } from './usage.ts';

const HEADINGS = { waiting: 'Waiting for you', running: 'Running', ended: 'Ended' };
const MOST_ROWS = 8;
const LONGEST_DETAIL = 300;

/** With no `root`, it is the overview of all the user's projects, and no row is left out. */
export function drawOverview(overview: Overview, root: string | undefined, width: number): string {
  const all = Object.values(overview).flat();
  if (all.length === 0) {
    return `Nothing has run in ${cell(root ?? 'any project')}.\nStart with \`lmas loop run\` or \`lmas start -- COMMAND\`, or see \`lmas --help\`.`;
  }
  const mostRows = root === undefined ? Infinity : MOST_ROWS;
  const statusWidth = Math.max(...all.map(({ status }) => status.length));
  const indent = ' '.repeat(statusWidth + 4);

  const entry = (row: OverviewRow): string[] => {
    const { status, title, id, detail, next, project, cost } = row;
    const name = [project?.name, title || id].filter(Boolean).join(': ');
    const facts = [timing(row), cost && dollars({ tokens: 0, cost }), detail];
    const lines = [
      `  ${padTo(status, statusWidth)}  ${cell(clip(name, LONGEST_DETAIL))}`,
      indent + cell(clip(facts.filter(Boolean).join('; '), LONGEST_DETAIL)),
    ];
    // A command is never cut, so that it can be copied.
    return [...lines.map((line) => fit(line, width)), ...(next ? [`${indent}$ ${cell(next)}`] : [])];
  };

  return (Object.keys(HEADINGS) as (keyof Overview)[])
    .filter((phase) => overview[phase].length > 0)
    .map((phase) => {
      const hidden = overview[phase].length - mostRows;
      const more = hidden > 0 ? [`  and ${hidden} more: see \`lmas list\``] : [];
      return [HEADINGS[phase], ...overview[phase].slice(0, mostRows).flatMap(entry), ...more].join('\n');
    })
    .join('\n\n');
}

function timing({ ms, endedAt }: OverviewRow): string | undefined {
  if (ms === undefined) return undefined;
  return endedAt === undefined
    ? `began ${formatDuration(ms)} ago`
    : `took ${formatDuration(ms)}, ended ${formatDuration(Date.now() - endedAt)} ago`;
}
