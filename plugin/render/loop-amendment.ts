import type { Amendment } from '../../machines/loop/amend.ts';
import type { LoopState } from '../../machines/loop/state.ts';
import { listNames } from '../../machines/node/concerns/concern.ts';
import { oneLine } from '../../runtime/text.ts';
import { tally } from './graph-status.ts';

const LABELS: Record<keyof Amendment, string> = {
  kept: 'Kept',
  changed: 'Changed, and yet to run',
  rechecked: 'Reopened, with the gate first tried on the work that is there',
  reopened: 'Reopened',
  added: 'Added',
  removed: 'Removed',
};

const MOST_NAMED = 10;

export function describeAmendment(file: string, amendment: Amendment, { frontier }: LoopState): string[] {
  const fates = (Object.keys(LABELS) as (keyof Amendment)[]).filter((fate) => amendment[fate].length > 0);
  const describe = (fate: keyof Amendment, ids = amendment[fate]): string =>
    fate === 'kept' && ids.length > MOST_NAMED ? tally(ids.map((id) => frontier.status(id))) : listNames(ids);
  return [`The loop has taken up ${file}.`, ...fates.map((fate) => `  ${LABELS[fate]}: ${describe(fate)}`)].map(
    oneLine,
  );
}
