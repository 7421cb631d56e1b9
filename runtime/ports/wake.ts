import type { Handoff } from '../../machines/handoff/events.ts';
import type { Receipt } from '../../machines/handoff/owed.ts';
import type { LivenessToken } from './jobs.ts';

/** The session that a new job is to wake. The secret is given to the waker, and kept out of the log. */
export type Target = { handoff: Handoff; wakeSecret?: string };

export type Wake = {
  runId: string;
  /** The run's folder. */
  dir: string;
  handoff: Handoff;
  /** The prompt. */
  text: string;
  /** One line, for a host that shows a person something other than the prompt. */
  summary: string;
  /** If not, an earlier try may have reached the session. */
  isFirstTry: boolean;
  /** The project was renamed or moved during the job. `handoff.directory` is the new folder, and the old one is gone. */
  hasMoved?: boolean;
  /** Keeping the session asleep paused something in the host. */
  suspended: boolean;
  /** What was saved with the handoff and kept out of the log, such as a server's password. */
  secret: string | undefined;
};

/** The way into one kind of session. An exception counts as `undelivered`. */
export type Waker = {
  /** Never starts a second turn for a wake that has had one. */
  send(wake: Wake): Promise<Receipt>;
  /** Follows up a `stored` receipt. A waker that never gives one needs none. */
  check?(wake: Wake): Promise<Receipt>;
};

/** A process that can deliver wakes. */
export type WakeSender = {
  liveness: LivenessToken;
  /** Whether it takes over what another process left. A one-shot host, which may exit at any moment, does not. */
  adoptsOrphans: boolean;
  /** Undefined leaves the wake to someone else. */
  wakerFor(handoff: Handoff): Waker | undefined;
};
