import type { Progress } from '../ports/agent.ts';

const MOST_REPEATED_FAILURES = 10;
const MOST_EMPTY_STEPS = 5;

/** Why a running turn should be stopped before its time limit, if it should. */
export function whyStuck({ repeatedFailures = 0, emptySteps = 0 }: Progress): 'repeating' | 'empty' | undefined {
  if (repeatedFailures >= MOST_REPEATED_FAILURES) return 'repeating';
  return emptySteps >= MOST_EMPTY_STEPS ? 'empty' : undefined;
}
