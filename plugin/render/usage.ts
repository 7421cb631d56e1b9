import type { Usage } from '../../machines/node/events.ts';
import { formatDuration } from '../../runtime/time.ts';

export function spent(usage: Usage & { ms: number }): string {
  return `${formatDuration(usage.ms)}, ${tokens(usage)} tokens, ${dollars(usage)}`;
}

export function tokens(usage: Usage): string {
  return usage.tokens.toLocaleString('en-US');
}

/** Some agents and models report tokens and no price. */
export function dollars({ tokens, cost }: Usage): string {
  if (tokens > 0 && cost === 0) return 'no price';
  return `$${cost.toFixed(cost > 0 && cost < 0.1 ? 4 : 2)}`;
}
