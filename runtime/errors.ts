/** A failure that the user can act on. It is shown as one line, never with a stack trace. */
export class LmasError extends Error {
  readonly exitCode: number;

  /** `what` says what happened and where; `next` says what to do about it. Both are whole sentences. */
  constructor(what: string, next: string, exitCode = 2) {
    super(`${what} ${next}`);
    this.exitCode = exitCode;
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

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
