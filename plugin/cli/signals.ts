import { LmasError } from '../../runtime/errors.ts';

export const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Aborts at Ctrl-C and the like, so that the command can stop what it started. A second signal ends it at once. */
export function abortOnSignal(consequence: string, exitCode: number): AbortSignal {
  const controller = new AbortController();
  for (const signal of STOP_SIGNALS) {
    // Not `once`: with no other listener left, execa's own would end this process before it has cleaned up.
    process.on(signal, () => {
      if (controller.signal.aborted) process.exit(exitCode);
      controller.abort(new LmasError(`Stopped by ${signal}.`, consequence, exitCode));
    });
  }
  return controller.signal;
}
