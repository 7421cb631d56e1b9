import type { GraphNode } from '../../machines/graph/graph.ts';
import { describeCommand } from '../render/graph-preview.ts';
import { isConfirmed } from './ask.ts';

/** A gate on Slurm may cost hours of the user's allocation, so outside a loop it is submitted only if they say so. */
export function maySubmit(flags: { yes?: boolean }, node: GraphNode): Promise<boolean> {
  return isConfirmed(flags, [...describeCommand(node), 'Submit this gate to Slurm?'].join('\n'));
}
