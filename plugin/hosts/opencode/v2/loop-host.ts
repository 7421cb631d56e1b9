import { recallDriver as recall } from './recall.ts';
import { interruptInService as interrupt } from './service.ts';

/** @deprecated Use recall.ts. */
export const recallDriver: typeof recall = recall;

/** @deprecated Use the agent's `abort`. */
export const interruptInService: typeof interrupt = interrupt;
