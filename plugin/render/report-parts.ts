import type { Usage } from '../../machines/node/events.ts';
import { addUsage, NO_USAGE } from '../../machines/node/history.ts';
import { bullets, grid, plain } from '../../runtime/markdown.ts';
import { paragraphs } from '../../runtime/text.ts';
import { formatDuration } from '../../runtime/time.ts';
import { dollars, tokens } from './usage.ts';

/** What one session or round used. */
export type Spending = Usage & { role: string; model: string };

/** Time, tokens and cost, as Markdown. */
export function figures(spent: Usage & { ms: number }): string[] {
  return [formatDuration(spent.ms), tokens(spent), plain(dollars(spent))];
}

export function totals(spendings: Spending[], ms: number): string {
  const [time, count, cost] = figures({ ...spendings.reduce<Usage>(addUsage, NO_USAGE), ms });
  return `${time} from start to last record, ${count} tokens, ${cost}.`;
}

export function modelsSection(spendings: Spending[]): string {
  const sums = new Map<string, Spending>();
  for (const spending of spendings) {
    const key = `${spending.role}\n${spending.model}`;
    sums.set(key, { ...spending, ...addUsage(sums.get(key) ?? NO_USAGE, spending) });
  }
  const rows = [...sums.values()].map((sum) => [sum.role, plain(sum.model), tokens(sum), plain(dollars(sum))]);
  return section('Models', grid(['Role', 'Model', 'Tokens', 'Cost'], rows));
}

export function gapsSection(gaps: string[]): string {
  return section('Not verified', bullets(gaps));
}

/** Empty if there is nothing to put under the heading. */
export function section(title: string, body: string): string {
  return body && paragraphs(`## ${title}`, body);
}
