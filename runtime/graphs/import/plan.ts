/** Another tool's plan, in the terms that all the formats share. `notes` are sentences about what did not carry over. */
export type Plan = { format: string; goal: string; tasks: Task[]; notes: string[] };

export type Task = {
  id: string;
  title: string;
  /** All that the executor is told, which starts with the title if the source has no other text. */
  text: string;
  /** A cancelled task holds nothing up. A deferred one also keeps the tasks that need it from running. */
  state: 'open' | 'finished' | 'cancelled' | 'deferred';
  /** The source's acceptance criteria. */
  criteria: string[];
  /** Things to do, which the reviewer is asked to find done. */
  steps: string[];
  /** The ids that it depends on, as the source spells them. They may not exist. */
  needs: string[];
  /**
   * Its place in a plan whose order is binding. Within one `sequence` a task waits for the stage before its own, and
   * the tasks of one stage do not wait for each other.
   */
  order?: { sequence: string; stage: number };
  command?: string;
  /** Its subtasks are tasks of their own, and may leave it nothing to change. */
  hasSubtasks?: boolean;
};
