import { resolve } from 'node:path';
import * as z from 'zod';
import { explain, LmasError } from '../../../runtime/errors.ts';
import { isInside } from '../../../runtime/git/hidden.ts';
import type { PermissionReply } from '../../../runtime/ports/agent.ts';
import { BUILDER_REFUSES } from '../shared/builder-limits.ts';
import { readOnlyFolders } from '../shared/headless/environment.ts';
import type { Setting } from '../shared/headless/program.ts';
import { describeJob, JobInput } from '../shared/headless/start-tool.ts';
import { mainInput } from './events.ts';
import { configDir } from './files.ts';
import type { Rights } from './rights.ts';
import { allowsAnyCommand, bashPatterns, judgeScript, projectRules, type Rules, RulesInForce } from './rules.ts';
import { whyNoSandbox } from './sandbox.ts';
import { answerMcp, START_TOOL, TOOL_SERVER } from './tool-server.ts';

/** These wait for a person, leave the folder, or start turns that lmas knows nothing of. */
const UNATTENDED =
  'AskUserQuestion,EnterPlanMode,EnterWorktree,Monitor,ScheduleWakeup,CronCreate,Workflow,ListAgents,SendMessage';
const NOT_FOR_BUILDERS = 'Agent,WebFetch,WebSearch';
/** The modes in which nobody is asked. Any other is for a chat, and an executor must be able to edit. */
const KEPT_MODES = ['auto', 'bypassPermissions', 'dontAsk'];
const SANDBOX = { enabled: true, failIfUnavailable: true, autoAllowBashIfSandboxed: true };

const UserSettings = z.object({
  effective: z.object({
    permissions: z.object({ defaultMode: z.string().catch('') }).catch({ defaultMode: '' }),
    sandbox: z.object({ enabled: z.boolean().optional() }).catch({}),
  }),
});

const ToolRequest = z.object({
  subtype: z.literal('can_use_tool'),
  tool_name: z.string(),
  input: z.record(z.string(), z.unknown()),
  permission_suggestions: z.array(z.looseObject({})).catch([]),
});
const Request = z.discriminatedUnion('subtype', [
  ToolRequest,
  z.object({ subtype: z.literal('mcp_message'), message: z.unknown() }),
]);

/** The rights of the user's own settings. Where those say nothing of commands, Claude Code's sandbox runs them. */
export function writerRights(setting: Setting, session: string): Rights {
  const { spec, activity } = setting;
  let rules: Rules = { allow: [], ask: [], deny: [] };
  let isUserSandboxed = false;

  async function decide({ tool_name: tool, input }: z.infer<typeof ToolRequest>, id: string): Promise<PermissionReply> {
    if (tool !== START_TOOL) {
      const leaves = input.dangerouslyDisableSandbox === true ? ' outside the sandbox' : '';
      return activity.ask(
        `${tool}${leaves}: ${tool.startsWith('mcp__') ? JSON.stringify(input) : mainInput(input)}`,
        null,
        id,
      );
    }
    // Claude Code's sandbox ends with each command, so a job needs the right to run that command without one.
    const job = JobInput.parse(input);
    const verdict = judgeScript(rules, job.command);
    const isHere = job.on !== 'slurm' && isInside(spec.folder, resolve(spec.folder, job.cwd ?? ''));
    const isAllowed = verdict === 'allow' && !isUserSandboxed && (isHere || allowsAnyCommand(rules));
    // The tool itself refuses what is denied, in the modes that skip this request too.
    return isAllowed || verdict === 'deny' ? { decision: 'once' } : activity.ask(describeJob(job), null, id);
  }

  return {
    flags: ['--disallowedTools', spec.isConfined ? `${UNATTENDED},${NOT_FOR_BUILDERS}` : UNATTENDED],
    settings: { permissions: addedRules(setting) },
    initialize: { sdkMcpServers: spec.isConfined ? [] : [TOOL_SERVER] },

    async establish(stream): Promise<Rules> {
      const [settings, inForce] = await Promise.all([
        stream.request('get_settings'),
        stream.request('list_permission_rules'),
      ]);
      const { permissions, sandbox } = UserSettings.parse(settings).effective;
      rules = RulesInForce.parse(inForce);
      isUserSandboxed = sandbox.enabled === true;
      if (KEPT_MODES.includes(permissions.defaultMode)) return rules;
      await stream.request('set_permission_mode', { mode: 'acceptEdits' });
      if (sandbox.enabled !== undefined || allowsAnyCommand(rules)) return rules;
      const obstacle = await whyNoSandbox();
      if (!obstacle) await stream.request('apply_flag_settings', { settings: { sandbox: SANDBOX } });
      else if (bashPatterns(rules.allow).length === 0) {
        throw new LmasError(
          `Claude Code would ask before every command: its settings allow none, and its sandbox ${obstacle.why}.`,
          `${obstacle.mend}, or put {"permissions": {"allow": ["Bash"]}} in ${configDir()}/settings.json.`,
        );
      }
      return rules;
    },

    async onRequest(raw, id): Promise<object> {
      const request = Request.parse(raw);
      if (request.subtype === 'mcp_message')
        return { mcp_response: await answerMcp(setting, session, rules, request.message) };
      const { decision, message } = await decide(request, id).catch(
        (error: unknown): PermissionReply => ({ decision: 'reject', message: explain(error) }),
      );
      if (decision === 'reject') return { behavior: 'deny', message: message || 'The user refused this.' };
      // As they come, the suggestions would be written to the project's settings. The one for a job would allow every job.
      const suggestions =
        decision === 'always' && request.tool_name !== START_TOOL ? request.permission_suggestions : [];
      return {
        behavior: 'allow',
        updatedPermissions: suggestions.map((rule) => ({ ...rule, destination: 'session' })),
      };
    },
  };
}

function addedRules({ project, spec }: Setting): Rules & { additionalDirectories: string[] } {
  const { allow = [], ask = [], deny = [] } = spec.folder === project.root ? {} : projectRules(project.root);
  const readOnly = [...readOnlyFolders(project, spec.folder), ...(spec.isConfined ? [`${project.root}/.git`] : [])];
  const refused = spec.isConfined
    ? BUILDER_REFUSES.flatMap((command) => [`Bash(${command})`, `Bash(${command} *)`])
    : [];
  return {
    allow,
    ask,
    // The sandbox takes its read-only folders from these rules too.
    deny: [...deny, ...readOnly.map((folder) => `Edit(/${folder}/**)`), ...refused],
    additionalDirectories: spec.alsoRead ? [spec.alsoRead] : [],
  };
}
