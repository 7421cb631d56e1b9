import { LmasError } from '../../runtime/errors.ts';

/** Aborts at Ctrl-C and the like, so that the command can stop what it started. The same signal again ends it at once. */
export function interruption(consequence: string, exitCode: number): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.once(signal, () => controller.abort(new LmasError(`Stopped by ${signal}.`, consequence, exitCode)));
  }
  return controller.signal;
}
