import type { Amendment } from '../../machines/loop/amend.ts';
import { listNames } from '../../machines/node/concerns/concern.ts';
import { oneLine } from '../../runtime/text.ts';

const LABELS: Record<keyof Amendment, string> = {
  kept: 'Kept',
  rechecked: 'Reopened, with the gate first tried on the work that is there',
  reopened: 'Reopened',
  added: 'Added',
  removed: 'Removed',
};

export function describeAmendment(file: string, amendment: Amendment): string[] {
  const fates = (Object.keys(LABELS) as (keyof Amendment)[]).filter((fate) => amendment[fate].length > 0);
  return [
    `The loop has taken up ${file}.`,
    ...fates.map((fate) => `  ${LABELS[fate]}: ${listNames(amendment[fate])}`),
  ].map(oneLine);
}
