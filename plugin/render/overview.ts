import { clip } from '../../runtime/text.ts';
import { formatDuration } from '../../runtime/time.ts';
import type { Overview } from '../commands/overview.ts';
import { cell, fit, padTo } from './table.ts';
import type { WorkStatus } from './work-status.ts';

const HEADINGS = { waiting: 'Waiting for you', running: 'Running', ended: 'Ended' };
const MOST_ROWS = 8;
const LONGEST_DETAIL = 300;

export function drawOverview(overview: Overview, root: string, width: number): string {
  const all = Object.values(overview).flat();
  if (all.length === 0) {
    return `Nothing has run in ${cell(root)}.\nStart with \`lmas start -- COMMAND\`, or see \`lmas --help\`.`;
  }
  const statusWidth = Math.max(...all.map(({ status }) => status.length));
  const indent = ' '.repeat(statusWidth + 4);

  const entry = (standing: WorkStatus): string[] => {
    const { status, title, id, detail, next } = standing;
    const lines = [
      `  ${padTo(status, statusWidth)}  ${cell(clip(title || id, LONGEST_DETAIL))}`,
      indent + cell(clip([timing(standing), detail].filter(Boolean).join('; '), LONGEST_DETAIL)),
    ];
    // A command is never cut, so that it can be copied.
    return [...lines.map((line) => fit(line, width)), ...(next ? [`${indent}$ ${cell(next)}`] : [])];
  };

  return (Object.keys(HEADINGS) as (keyof Overview)[])
    .filter((phase) => overview[phase].length > 0)
    .map((phase) => {
      const hidden = overview[phase].length - MOST_ROWS;
      const more = hidden > 0 ? [`  and ${hidden} more: see \`lmas list\``] : [];
      return [HEADINGS[phase], ...overview[phase].slice(0, MOST_ROWS).flatMap(entry), ...more].join('\n');
    })
    .join('\n\n');
}

function timing({ ms, endedAt }: WorkStatus): string | undefined {
  if (ms === undefined) return undefined;
  return endedAt === undefined
    ? `began ${formatDuration(ms)} ago`
    : `took ${formatDuration(ms)}, ended ${formatDuration(Date.now() - endedAt)} ago`;
}
