import { LARGEST_INPUT_MB } from '../system/input.ts';

export const MAX_BYTES = LARGEST_INPUT_MB * 2 ** 20;

export const MAX_NODES = 5000;
export const TOO_MANY_NODES = 'The graph is over the limit of 5,000 nodes. Split it into several graphs.';

/** With every alias expanded. It leaves a hundred for each node of the largest graph. */
export const MAX_VALUES = 500_000;

/** A graph nests six deep. */
export const MAX_DEPTH = 50;
