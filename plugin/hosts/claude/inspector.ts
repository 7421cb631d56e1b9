import { existsSync } from 'node:fs';
import * as z from 'zod';
import type { ModelChoice, Turn } from '../../../machines/review/events.ts';
import { LmasError } from '../../../runtime/errors.ts';
import { hiddenPaths } from '../../../runtime/git/hidden.ts';
import { sha256 } from '../../../runtime/hash.ts';
import { parseJson } from '../../../runtime/json.ts';
import type { Project } from '../../../runtime/ports/project.ts';
import type { Agent, TurnOutcome, TurnRequest } from '../../../runtime/reviews/agent.ts';
import { artifacts } from '../../../runtime/reviews/artifacts.ts';
import { runTurnCommand, type TurnOutput } from '../../../runtime/reviews/turn-command.ts';
import { SECRET_FILES } from '../../../runtime/secrets.ts';
import { writePrivate } from '../../../runtime/system/files.ts';
import { exec, findOnPath } from '../../../runtime/system/process/exec.ts';
import { clip } from '../../../runtime/text.ts';

const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'];
const PROBE_TIMEOUT_MS = 30_000;

/** The user's own settings stay, since they may hold the login. No hook, plugin or CLAUDE.md of anyone's is loaded. */
const ISOLATED = ['--safe-mode', '--setting-sources', 'user', '--strict-mcp-config', '--no-session-persistence'];
const READ_ONLY = ['--tools', 'Read,Grep,Glob', '--permission-mode', 'dontAsk', ...ISOLATED];

/** What a Claude Code session tells its shell about itself. The inspector must not take itself for that session. */
const CALLER = /^(CLAUDECODE|CLAUDE_PID|CLAUDE_CODE_(SESSION_|MESSAGING_|ENTRYPOINT).*)$/;

const NotFound = z.object({ api_error_status: z.literal(404) });
const Init = z.object({ session_id: z.string(), cwd: z.string(), claude_code_version: z.string() });
const count = z.number().default(0);
const Result = z.object({
  subtype: z.string(),
  is_error: z.boolean(),
  result: z.string().default(''),
  total_cost_usd: count,
  modelUsage: z
    .record(
      z.string(),
      z.object({
        inputTokens: count,
        outputTokens: count,
        cacheReadInputTokens: count,
        cacheCreationInputTokens: count,
      }),
    )
    .default({}),
});

/** The `claude` on PATH. Every turn is a new session that can only read. */
export const claudeInspector: Agent = { check, takeTurn };

async function check({ root }: Project, { model, variant }: ModelChoice): Promise<void> {
  const executable = findClaude();
  if (model && !/^(anthropic\/)?[^/]+$/.test(model)) {
    throw new LmasError(`Claude Code inspects this build, and has no model "${model}".`, 'Name one of its own.');
  }
  if (variant && !EFFORTS.includes(variant)) {
    throw new LmasError(`Claude Code has no effort level "${variant}".`, `Use one of ${EFFORTS.join(', ')}.`);
  }
  if (!model) return;
  // It cannot list its models, so it is asked one short question. Any other fault is left for the round to report.
  const args = ['--print', '--output-format', 'json', '--tools', '', ...ISOLATED, '--system-prompt', 'Reply with OK.'];
  const place = { cwd: root, env: environment(), input: 'OK?', timeoutMs: PROBE_TIMEOUT_MS };
  const { stdout } = await exec(executable, [...args, ...modelFlags(model)], place);
  if (parseJson(NotFound, stdout)) {
    throw new LmasError(`Claude Code has no model "${model}".`, 'Name one that its /model command offers.');
  }
}

async function takeTurn(request: TurnRequest): Promise<TurnOutcome> {
  const { project, dir, promptFiles, model, variant } = request;
  const executable = findClaude();
  const hidden = (await hiddenPaths(project)).flatMap((path) => [`./${path}`, `./${path}/**`]);
  const deny = [...SECRET_FILES.map((name) => `**/${name}`), ...hidden].map((pattern) => `Read(${pattern})`);
  const settings = JSON.stringify({ permissions: { deny } });
  const command = [
    ...[executable, '--print', '--verbose', '--output-format', 'stream-json', ...READ_ONLY, '--settings', settings],
    ...(promptFiles && existsSync(promptFiles) ? ['--add-dir', promptFiles] : []),
    ...modelFlags(model),
    ...(variant ? ['--effort', variant] : []),
  ];
  const output = await runTurnCommand(request, command, { cwd: project.root, env: environment() });
  writePrivate(artifacts(dir).transcript, `${JSON.stringify({ messages: output.events }, null, 2)}\n`);
  return readTurn(output, { executable, profile: { name: 'read-only', sha256: sha256(`${READ_ONLY} ${settings}`) } });
}

function readTurn(output: TurnOutput, known: Pick<Turn, 'executable' | 'profile'>): TurnOutcome {
  const { exitCode, events, counts, stderrTail } = output;
  const init = Init.safeParse(events.find(({ subtype }) => subtype === 'init')).data;
  const result = Result.safeParse(events.findLast(({ type }) => type === 'result')).data;
  const usage = Object.entries(result?.modelUsage ?? {});
  // A provider's error has the subtype `success` too.
  const errors = result?.is_error ? [clip(result.result || result.subtype, 500)] : [];
  const turn: Turn = {
    ...known,
    version: init?.claude_code_version,
    exitCode,
    events: { ...counts, errors },
    session: init && { id: init.session_id, directory: init.cwd },
    outcome: result && (result.is_error ? 'failed' : 'succeeded'),
    models: usage.map(([name]) => `anthropic/${name}`),
    messages: counts.types.assistant ?? 0,
    tokens: usage.flatMap(([, tokens]) => Object.values(tokens)).reduce((sum, tokens) => sum + tokens, 0),
    costUsd: result?.total_cost_usd ?? 0,
  };
  const isWhole = exitCode === 0 && init && result && !result.is_error;
  const failure = isWhole ? undefined : `Claude Code exited with ${exitCode}. ${errors[0] ?? stderrTail}`.trim();
  return { turn, text: result?.result ?? '', failure };
}

function modelFlags(model: string | undefined): string[] {
  return model ? ['--model', model.replace(/^anthropic\//, '')] : [];
}

function environment(): NodeJS.ProcessEnv {
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !CALLER.test(name)));
  // Otherwise an `@path` in the plan or the diff would attach that file, wherever it is.
  return { ...inherited, CLAUDE_CODE_DISABLE_ATTACHMENTS: '1' };
}

function findClaude(): string {
  const path = findOnPath('claude');
  if (path) return path;
  throw new LmasError('There is no `claude` on PATH to inspect what OpenCode built.', 'Install Claude Code.');
}
