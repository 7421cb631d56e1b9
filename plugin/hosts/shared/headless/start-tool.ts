import * as z from 'zod';
import { explain } from '../../../../runtime/errors.ts';
import { findOnPath } from '../../../../runtime/system/process/exec.ts';
import { HANDOFF_TOOLS } from '../../../commands/handoff-tools.ts';
import type { ShellCommand, Tool } from '../../../commands/tool.ts';
import { roleTarget } from '../role-target.ts';
import { roleEnvironment } from './environment.ts';
import type { Setting } from './program.ts';

const START = HANDOFF_TOOLS.find(({ name }) => name === 'lmas_start') as Tool;

/** What the user must see of a call to judge it. */
export const JobInput = z.looseObject({
  command: z.string().catch(''),
  cwd: z.string().nullish().catch(null),
  on: z.string().nullish().catch(null),
  sbatch: z.array(z.string()).nullish().catch(null),
});
export type JobInput = z.infer<typeof JobInput>;

/** `lmas_start` as an executor is offered it, with a program's own inputs added. */
export function describeStartTool(more: z.ZodRawShape = {}): {
  name: string;
  description: string;
  inputSchema: object;
} {
  const input = START.input.omit({ server_url: true }).extend(more);
  return { name: START.name, description: START.description, inputSchema: z.toJSONSchema(input, { io: 'input' }) };
}

export function describeJob({ command, cwd, on, sbatch }: JobInput, isSandboxed = false): string {
  const place = [on === 'slurm' && 'on Slurm', ...(sbatch ?? []), cwd && `in ${cwd}`].filter(Boolean);
  return `${[isSandboxed ? 'a job' : 'a job outside the sandbox', ...place].join(' ')}: ${command}`;
}

/** Starts a job for the session. `authorize` throws to refuse it, and may wrap the command in a sandbox. */
export async function callStartTool(
  { project, spec }: Setting,
  session: string,
  input: unknown,
  authorize: (job: ShellCommand, script: string) => Promise<ShellCommand>,
): Promise<{ text: string; isError: boolean }> {
  // The job does not get the session's tag, so it is never taken for something that the session left behind.
  const env = roleEnvironment(project, spec.folder);
  const shell = /\/(ba|z)sh$/.test(env.SHELL ?? '') ? env.SHELL : findOnPath('bash');
  try {
    const text = await START.run(input, {
      project,
      directory: spec.folder,
      authorize: (script, cwd) => authorize({ command: [shell ?? '/bin/sh', '-c', script], cwd, env }, script),
      target: () => roleTarget(session, spec.folder),
      confirmCancel: () => Promise.reject(new Error('Only lmas_start is served.')),
      latestPersonMessage: async () => undefined,
    });
    return { text, isError: false };
  } catch (error) {
    return { text: explain(error), isError: true };
  }
}
