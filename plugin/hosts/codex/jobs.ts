import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { ifPresent, LmasError } from '../../../runtime/errors.ts';
import { parseJson } from '../../../runtime/json.ts';
import { exec } from '../../../runtime/system/process/exec.ts';
import type { ShellCommand } from '../../commands/tool.ts';
import type { Setting } from '../shared/headless/program.ts';
import { callStartTool, describeJob, describeStartTool, JobInput } from '../shared/headless/start-tool.ts';
import { commandWords } from '../shared/shell-commands.ts';
import { codexHome } from './adapter.ts';
import { inlineToml } from './config.ts';
import { PROFILE, type Rights } from './rights.ts';
import { type CodexServer, codexPath } from './server.ts';

const escalate = z
  .boolean()
  .nullish()
  .describe('Ask the user to run it outside the sandbox, as for the network or a GPU');
const Call = z.object({ arguments: JobInput.extend({ escalate }) });
const Verdict = z.object({ decision: z.enum(['allow', 'prompt', 'forbidden']).optional() });

export const START_TOOL = { type: 'function', ...describeStartTool({ escalate }) };

/** Serves `lmas_start`. A job runs in the session's own sandbox, and leaves it only as a command would. */
export function serveJobs(server: CodexServer, setting: Setting, session: string, { profile, params }: Rights): void {
  async function authorize(job: ShellCommand, input: z.infer<typeof Call>['arguments']): Promise<ShellCommand> {
    const verdicts = await judgeScript(setting, input.command);
    if (verdicts.includes('forbidden'))
      throw new LmasError("The user's rules forbid this command.", 'Nothing was run.');
    const staysInside = profile !== undefined && !input.escalate && input.on !== 'slurm';
    if (verdicts.includes('prompt') || (profile && !staysInside)) {
      if (params.approvalPolicy === 'never') {
        throw new LmasError(
          "This job needs the user's approval, which their settings never ask for.",
          'Nothing was run.',
        );
      }
      const { decision, message } = await setting.activity.ask(describeJob(input, staysInside));
      if (decision === 'reject') throw new LmasError('The user refused this job.', message || 'Nothing was run.');
    }
    return staysInside ? inSandbox(job, setting.spec.folder, profile) : job;
  }

  server.serve('item/tool/call', Call, async ({ arguments: input }) => {
    // Models often fill an input that they do not need with null.
    const given = Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
    const { text, isError } = await callStartTool(setting, session, given, (job) => authorize(job, input));
    return { success: !isError, contentItems: [{ type: 'inputText', text }] };
  });
}

/** The sandbox lets its own working folder be written, so the job changes to another only once it is inside. */
function inSandbox(job: ShellCommand, folder: string, profile: object): ShellCommand {
  const sandbox = [
    codexPath(),
    'sandbox',
    '-C',
    folder,
    '-P',
    PROFILE,
    '-c',
    `permissions.${PROFILE}=${inlineToml(profile)}`,
  ];
  return { ...job, wrapper: [...sandbox, '--', '/bin/sh', '-c', 'cd "$0" && exec "$@"', job.cwd] };
}

/** What the user's `.rules` files say of each command in a script. */
async function judgeScript({ project, env }: Setting, script: string): Promise<(string | undefined)[]> {
  const files = [codexHome(env), join(project.root, '.codex')]
    .map((folder) => join(folder, 'rules'))
    .flatMap((folder) => (ifPresent(() => readdirSync(folder)) ?? []).map((name) => join(folder, name)))
    .filter((file) => file.endsWith('.rules'));
  const verdicts = [];
  for (const words of files.length > 0 ? commandWords(script) : []) {
    const args = ['execpolicy', 'check', ...files.flatMap((file) => ['--rules', file]), '--', ...words];
    const verdict = parseJson(Verdict, (await exec(codexPath(), args, { env, timeoutMs: 30_000 })).stdout);
    verdicts.push(verdict ? verdict.decision : 'prompt');
  }
  return verdicts;
}
