import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { AgentName } from '../../machines/graph/graph.ts';
import type { Step } from './steps.ts';

export type Finding = { level: 'ok' | 'warn' | 'fail'; message: string };

export type DoctorOptions = {
  callModel?: boolean;
  serverUrl?: string;
  directory?: string;
  workspace?: string;
  serverUsername?: string;
  serverPassword?: string;
};

/** How lmas gets into one host. `install` and `uninstall` only plan, and throw if a config cannot be read. */
export type HostSetup = {
  /** Its name after `--agent`, and its program's on PATH. */
  name: AgentName;
  title: string;
  /** What the user must do for a change to take effect. */
  restart: string;
  install(options: { force?: boolean }): Step[] | Promise<Step[]>;
  uninstall(): Step[];
  /** An exception is the last finding. */
  doctor(options: DoctorOptions): AsyncIterable<Finding>;
};

export const ok = (message: string): Finding => ({ level: 'ok', message });
export const warn = (what: string, next: string): Finding => ({ level: 'warn', message: `${what} ${next}` });
export const fail = (what: string, next: string): Finding => ({ level: 'fail', message: `${what} ${next}` });

/** Whether what `install` would do for a host is done. */
export function checkInstalled({ name }: HostSetup, steps: Step[]): Finding {
  const missing = steps.find((step) => step.changes.length > 0);
  if (!missing) return ok('It is set up for this version of lmas.');
  return fail(`This is still to do: ${missing.summary}.`, `Run \`lmas install --agent ${name}\`.`);
}

/** A check starts its host in an empty folder, where no project's plugins or hooks can run. */
export async function inScratchFolder<T>(check: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'lmas-doctor-'));
  try {
    return await check(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
