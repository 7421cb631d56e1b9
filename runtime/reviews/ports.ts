import type { AgentName } from '../../machines/graph/graph.ts';
import type { StepStart } from '../../machines/review/history.ts';
import type { Agents } from '../ports/agent.ts';
import type { Examiner } from '../ports/examiner.ts';
import type { Project } from '../ports/project.ts';
import type { ReviewWorkspace } from '../ports/workspace.ts';

/** `text` has no byte order mark. `hash` is that of the file's bytes. */
export type Document = { text: string; hash: string };

/** What a review needs of a machine, beside its `World`. plugin/commands/review-ports.ts has the real ones. */
export type ReviewPorts = {
  /** The project's files less `exclude`, with their snapshots kept beside the log in `logDir`. */
  workspace(project: Project, logDir: string, exclude: (string | RegExp)[]): ReviewWorkspace;
  examiner(project: Project, logDir: string): Promise<Examiner>;
  /** The plan and the files beside it, which are the user's and may be anything. */
  files: {
    /** Undefined unless it is a regular file. */
    hash(path: string): string | undefined;
    /** Throws unless it is text of a sane size. `ifMissing` is the advice if there is no such file. */
    read(path: string, ifMissing: string): Document;
    /** Rewrites a file, or creates it. A link is left alone, since a repository could aim one at any file. */
    update(path: string, change: (text: string) => string): void;
  };
  /** Masks the secrets of this process and of the project. */
  redactor(root: string): (text: string) => string;
  /** Rewrites those of the files that exist, which can be of any size. */
  redactFiles(paths: string[], redact: (text: string) => string): Promise<void>;
  /**
   * Runs one line of a proof in `root`, appends its output to the two files, and returns its exit code. After
   * `timeoutMs` it ends the line's processes, and returns undefined.
   */
  runCommand(
    script: string,
    root: string,
    output: { stdout: string; stderr: string },
    timeoutMs: number,
  ): Promise<number | undefined>;
  committedAt(root: string, commit: string): Promise<number>;
  /** Starts the run that calls `work` for the step, in the review whose log is in `dir`. */
  startStep(project: Project, log: { id: string; dir: string; format: number }, start: StepStart): Promise<void>;
  /** A folder outside every project, for text that is too long for a prompt. */
  promptFiles: string;
};

/** `installed` is in order of preference. */
export type AvailableAgents = { agents: Agents; installed: AgentName[] };
