import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { NodeView } from '../../../../machines/loop/view.ts';
import { formatDuration } from '../../../../runtime/time.ts';
import type { ViewData } from '../../answer.ts';
import type { Activity, Bar } from '../../views/timeline.ts';
import { useNow } from '../clock.ts';
import { timeOfDay } from '../format.ts';
import { Card, SCROLLS } from '../parts/layout.tsx';
import { nodeLook, StatusIcon } from '../parts/status.tsx';
import { ZoomButtons } from './zoom.tsx';

type Props = { loop: ViewData<'loop'>; selected?: string; hrefOf(node: string): string };

const LABELS: Record<Activity, string> = {
  work: 'Work',
  gate: 'Gate',
  review: 'Review',
  landing: 'Landing',
  sleep: 'Sleep',
  waiting: 'Waiting for you',
  stopped: 'Paused or interrupted',
};
const TICK_SECONDS = [1, 2, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400];
const PAGE = 100;

export function Timeline({ loop, selected, hrefOf }: Props): JSX.Element {
  const [zoom, setZoom] = useState(1);
  const [filter, setFilter] = useState('');
  const [count, setCount] = useState(PAGE);
  const { startedAt, endedAt = haltedAt(loop) } = loop;
  const now = useNow(endedAt === undefined ? (loop.ms < 60_000 ? 2000 : 10_000) : undefined);
  const end = Math.max(endedAt ?? now, startedAt + 1);
  const percent = (ms: number): string => `${(100 * ms) / (end - startedAt)}%`;
  const ticks = ticksOf(startedAt, end, zoom * (innerWidth < 700 ? 5 : 9));
  const wanted = filter.trim().toLowerCase();
  const rows = loop.nodes
    .map((node, index) => ({ node, look: nodeLook(node), bars: loop.bars[index] ?? [] }))
    .filter(({ node, look }) => `${node.id} ${node.name} ${look.label}`.toLowerCase().includes(wanted))
    .sort((a, b) => Number(isLeftOut(a.node)) - Number(isLeftOut(b.node)));
  const used = new Set(loop.bars.flat().map(({ is }) => is));

  const tools = (
    <div class="buttons">
      {loop.nodes.length > 20 && (
        <input
          type="search"
          aria-label="Filter by name or state"
          placeholder="Filter by name or state"
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
      )}
      <ZoomButtons of="timeline" zoom={zoom} step={2} range={[1, 64]} onZoom={setZoom} />
    </div>
  );
  return (
    <Card title="Timeline" tools={tools}>
      <div class="timeline" {...SCROLLS}>
        <div class="timeline-rows" style={{ '--zoom': String(zoom) }}>
          <div class="axis" aria-hidden="true">
            {ticks.map(({ at, label }) => (
              <span key={at} style={{ left: percent(at - startedAt) }}>
                {label}
              </span>
            ))}
          </div>
          {rows.slice(0, count).map(({ node, look, bars }) => (
            <a key={node.id} class="lane" href={hrefOf(node.id)} aria-current={node.id === selected}>
              <span class="lane-name">
                <StatusIcon look={look} />
                <span>{node.name}</span>
              </span>
              <span class="track">
                {bars.map((bar, index) => (
                  <i
                    key={index}
                    class={`bar ${bar.is}${bar.failed ? ' failed' : ''}`}
                    role="img"
                    title={describe(bar, end)}
                    style={{ left: percent(bar.from - startedAt), width: percent((bar.to ?? end) - bar.from) }}
                  />
                ))}
              </span>
            </a>
          ))}
        </div>
      </div>
      {rows.length === 0 && <p class="none">No node fits the filter.</p>}
      <footer class="legend">
        {Object.entries(LABELS)
          .filter(([is]) => used.has(is as Activity))
          .map(([is, label]) => (
            <span key={is}>
              <i class={`bar ${is}`} /> {label}
            </span>
          ))}
        {loop.bars.flat().some(({ failed }) => failed) && (
          <span>
            <i class="bar failed" /> Failed attempt
          </span>
        )}
        {rows.length > count && (
          <button type="button" onClick={() => setCount(count * 2)}>
            Show more of {rows.length} nodes
          </button>
        )}
      </footer>
    </Card>
  );
}

/** The days for which a loop has had no driver would squeeze its work into a sliver. */
function haltedAt({ driveWith, bars, startedAt }: Props['loop']): number | undefined {
  const last = bars.flat().reduce((latest, { to = Infinity }) => Math.max(latest, to), startedAt);
  return driveWith && last < Infinity ? last : undefined;
}

/** An imported plan may begin with dozens of these, which have nothing to show. */
function isLeftOut({ status, attempts }: NodeView): boolean {
  return status === 'SKIP' && attempts === 0;
}

function describe({ is, attempt, from, to, failed }: Bar, end: number): string {
  const what = `${LABELS[is]}, attempt ${attempt}${failed ? ', which failed here' : ''}`;
  return `${what}: ${formatDuration((to ?? end) - from)} from ${timeOfDay(from, 'second')}`;
}

/** At most `most` round times of day. */
function ticksOf(from: number, to: number, most: number): { at: number; label: string }[] {
  const least = (to - from) / 1000 / most;
  const step = 1000 * (TICK_SECONDS.find((seconds) => seconds >= least) ?? 86_400 * Math.ceil(least / 86_400));
  const offset = new Date(from).getTimezoneOffset() * 60_000;
  const ticks = [];
  for (let at = Math.ceil((from - offset) / step) * step + offset; at < to - step / 2; at += step) {
    const label =
      step >= 86_400_000 ? new Date(at).toLocaleDateString() : timeOfDay(at, step < 60_000 ? 'second' : 'minute');
    ticks.push({ at, label });
  }
  return ticks;
}
