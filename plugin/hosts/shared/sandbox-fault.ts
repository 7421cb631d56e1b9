import type { ExecResult } from '../../../runtime/system/process/exec.ts';
import { clip, oneLine } from '../../../runtime/text.ts';

/**
 * Gives why a sandbox cannot start, as it cannot in a default Docker container. A trial that has passed is not made
 * again. One that has failed is, since the user may have mended the machine.
 */
export function sandboxFault(trial: () => Promise<ExecResult>): () => Promise<string | undefined> {
  let latest: Promise<string | undefined> | undefined;
  return () => {
    latest ??= trial().then(({ failure }) => {
      if (failure === undefined) return undefined;
      latest = undefined;
      return clip(oneLine(failure.split('\n').at(-1) ?? ''), 200);
    });
    return latest;
  };
}
