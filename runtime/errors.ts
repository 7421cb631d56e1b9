import { oneLine } from './text.ts';

/** A failure that the user can act on. It is never shown with a stack trace. */
export class LmasError extends Error {
  readonly exitCode: number;
  readonly lines: string[];

  /** `what` says what happened and where, in one line or a list of them; `next` says what to do. All are sentences. */
  constructor(what: string | string[], next: string, exitCode = 2) {
    const lines = typeof what === 'string' ? [`${what} ${next}`] : [...what, next];
    super(lines.join('\n'));
    this.exitCode = exitCode;
    this.lines = lines;
  }
}

const NEXT_STEPS: Record<string, string> = {
  ENOSPC: 'Free some disk space and try again.',
  EDQUOT: 'Free some disk space and try again.',
  EACCES: 'Check its owner and mode, then try again.',
  EPERM: 'Check its owner and mode, then try again.',
  EROFS: 'Use a folder that can be written to.',
  ENOTDIR: 'Move the file that stands where a folder should be.',
};

/** Any thrown value as a message for a person. */
export function explain(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if ((error as NodeJS.ErrnoException).syscall === 'uv_cwd') return 'The current folder is gone. Change to another.';
  const next = NEXT_STEPS[errorCode(error) ?? ''];
  return next ? `${error.message}. ${next}` : error.message;
}

/** Any thrown value for a terminal. Nothing that it quotes can start a line of its own. */
export function printError(error: unknown): void {
  const lines = error instanceof LmasError ? error.lines : [explain(error)];
  console.error(`lmas: ${lines.map(oneLine).join('\n')}`);
}

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function isDiskFull(error: unknown): boolean {
  return ['ENOSPC', 'EDQUOT', 'EFBIG'].includes(errorCode(error) ?? '');
}

/** The result of `act`, or undefined if the file system refuses it. For files that lmas can do without. */
export function ifPossible<T>(act: () => T): T | undefined {
  try {
    return act();
  } catch (error) {
    if (errorCode(error) !== undefined) return undefined;
    throw error;
  }
}

/** The result of `read`, or undefined if the file or folder that it reads is not there. */
export function ifPresent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}
