import type { JSX } from 'preact';
import type { Usage } from '../../../../machines/node/events.ts';
import { formatDuration } from '../../../../runtime/time.ts';
import { dollars } from '../../../render/usage.ts';
import { useNow } from '../clock.ts';
import { ago, compact, dateAndTime } from '../format.ts';
import type { Fact } from './layout.tsx';

const HOUR_MS = 3_600_000;

/** With `countsFrom`, the time at which it was `ms`, it goes on counting. */
export function Duration({ ms, countsFrom }: { ms: number; countsFrom?: number | false }): JSX.Element {
  const now = useNow(countsFrom ? (ms < HOUR_MS ? 1000 : 20_000) : undefined);
  return <>{formatDuration(countsFrom ? ms + now - countsFrom : ms)}</>;
}

export function Span({ from, to }: { from: number; to: number | undefined }): JSX.Element {
  return to === undefined ? <Duration ms={0} countsFrom={from} /> : <Duration ms={to - from} />;
}

export function Ago({ at }: { at: number }): JSX.Element {
  return <time title={dateAndTime(at)}>{ago(useNow(30_000) - at)}</time>;
}

/** A subscription reports tokens and no price, which is not a cost of nothing. */
export function usageFacts(usage: Usage): Fact[] {
  return [
    ['Tokens', usage.tokens > 0 && compact(usage.tokens)],
    ['Cost', usage.cost > 0 && dollars(usage)],
  ];
}
