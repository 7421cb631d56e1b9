import type { StepOptions } from '../../runtime/reviews/steps.ts';

export type Options = { plan?: string; json?: boolean };
export type RoundOptions = Options & StepOptions;
