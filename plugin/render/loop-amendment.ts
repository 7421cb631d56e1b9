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
  const outcomes = (Object.keys(LABELS) as (keyof Amendment)[]).filter((outcome) => amendment[outcome].length > 0);
  const describe = (outcome: keyof Amendment, ids = amendment[outcome]): string =>
    outcome === 'kept' && ids.length > MOST_NAMED ? tally(ids.map((id) => frontier.status(id))) : listNames(ids);
  return [
    `The loop has taken up ${file}.`,
    ...outcomes.map((outcome) => `  ${LABELS[outcome]}: ${describe(outcome)}`),
  ].map(oneLine);
}
