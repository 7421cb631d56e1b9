import { readFileSync } from 'node:fs';
import { closest } from 'fastest-levenshtein';
import { parse as parseJsonc } from 'jsonc-parser';
import { nanoid } from 'nanoid';
import type { ModelChoice } from '../../../machines/review/events.ts';
import { LmasError } from '../../../runtime/errors.ts';
import { sha256 } from '../../../runtime/hash.ts';
import { parseJson } from '../../../runtime/json.ts';
import type { Project } from '../../../runtime/ports/project.ts';
import type { Agent, TurnOutcome, TurnRequest } from '../../../runtime/reviews/agent.ts';
import { artifacts } from '../../../runtime/reviews/artifacts.ts';
import { capture, type SpawnOptions } from '../../../runtime/reviews/capture.ts';
import { runTurnCommand } from '../../../runtime/reviews/turn-command.ts';
import { writePrivate } from '../../../runtime/system/files.ts';
import { exec, findOnPath } from '../../../runtime/system/process/exec.ts';
import { selfCommand } from '../../../runtime/system/process/self.ts';
import { clip } from '../../../runtime/text.ts';
import { findOpenCodeOnce } from './shared/find.ts';
import type { Rule } from './shared/rights.ts';
import type { Call, RunDialect } from './shared/run-dialect.ts';
import { rulesFor, SEARCH_SERVER } from './shared/run-rights.ts';
import { isWorthRepeating } from './shared/server-api.ts';
import { judgeTurn, sessionOf } from './shared/turn.ts';
import { runDialect1 } from './v1/run-dialect.ts';
import { runDialect2 } from './v2/run-dialect.ts';

type Config = Record<'agent' | 'mcp', object>;

const DIALECTS = { 1: runDialect1, 2: runDialect2 };
const CALL_TIMEOUT_MS = 120_000;
const ELSEWHERE = 'Your working folder is not the repository, so give `read` and `glob` absolute paths.';

/** The `opencode` on PATH, through one `opencode run` for each turn. */
export const openCodeAgent: Agent = { check, takeTurn };

async function check(project: Project, { model, variant }: ModelChoice): Promise<void> {
  if (!model && findOnPath('opencode')) return;
  const { path, major } = await findOpenCodeOnce();
  const dialect = DIALECTS[major];
  const models = await dialect.models(caller(path, { cwd: dialect.safeFolder(project.root), env: environment() }));
  const variants = models.get(model ?? '');
  if (!variants) {
    const guess = models.size > 0 ? `Did you mean ${closest(model ?? '', [...models.keys()])}? ` : '';
    throw new LmasError(`OpenCode has no model "${model}".`, `${guess}See \`opencode models\`.`);
  }
  if (variant && !variants.includes(variant)) {
    const next = variants.length > 0 ? `Use one of ${variants.join(', ')}.` : 'Leave --variant out.';
    throw new LmasError(`The model ${model} has no variant "${variant}".`, next);
  }
}

async function takeTurn(request: TurnRequest): Promise<TurnOutcome> {
  const [{ path, major, version }, rules] = await Promise.all([findOpenCodeOnce(), rulesFor(request)]);
  const dialect = DIALECTS[major];
  const files = artifacts(request.dir);
  // Other configuration can add to an agent whose name it knows.
  const agent = `lmas-${request.rights === 'read' ? 'reviewer' : 'builder'}-${nanoid(8)}`;
  const config = configFor(request, dialect, agent, rules);
  writePrivate(files.config, `${JSON.stringify(config, null, 2)}\n`);
  const place = { cwd: folderFor(request, dialect), env: environment(config) };

  const expected = await dialect.prepare(caller(path, place), request, agent, rules);
  const flags = ['--format', 'json', '--agent', agent, '--title', request.title, ...dialect.runFlags(request)];
  const startedAt = Date.now();
  const command = [path, 'run', ...flags, ...(expected ? ['--session', expected] : [])];
  const prompt = place.cwd === request.project.root ? request.prompt : `${request.prompt}\n${ELSEWHERE}\n`;
  const output = await runTurnCommand({ ...request, prompt }, command, place);

  const session = sessionOf(output);
  if (session) {
    const streams = { stdout: files.transcript, stderr: files.stderr };
    await capture([path, ...dialect.exportArgs(session)], { ...place, ...streams });
  }
  const transcript = parseJson(dialect.Transcript, readFileSync(files.transcript, 'utf8'));
  const known = { executable: path, version, profile: { name: agent, sha256: sha256(JSON.stringify(rules)) } };
  return judgeTurn(request, { known, expected, cwd: place.cwd, startedAt, output, transcript });
}

/** A builder has a shell in the project anyway. A session stays in its folder, for as long as that is safe. */
function folderFor({ project: { root }, rights, resume }: TurnRequest, dialect: RunDialect): string {
  const safe = rights === 'read' ? dialect.safeFolder(root) : root;
  if (resume?.directory !== root || safe === root) return resume?.directory ?? safe;
  throw new LmasError(
    `${root} has gained OpenCode configuration.`,
    'The session cannot go on there without loading it.',
  );
}

/** In the format of OpenCode 1, which OpenCode 2 reads too. Rules hold only on an agent of our own. */
function configFor({ project, rights }: TurnRequest, dialect: RunDialect, agent: string, rules: Rule[]): Config {
  const permission = byTool(rules);
  const command = selfCommand('review', 'search', project.root, project.stateDir);
  const reader = {
    mcp: { [SEARCH_SERVER]: { type: 'local', command, ...dialect.serverOptions } },
    // Reading a file starts its language server, which may be a program in the repository.
    lsp: false,
  };
  const common = { agent: { [agent]: { mode: 'primary', permission } }, mcp: {}, share: 'disabled', snapshot: false };
  return rights === 'read' ? { ...common, ...reader } : common;
}

/** Some tools take no patterns, and OpenCode 2 silently drops an agent that gives them any. */
function byTool(rules: Rule[]): object {
  const tools = new Map<string, Map<string, string>>();
  for (const { tool, pattern, effect } of rules) tools.set(tool, (tools.get(tool) ?? new Map()).set(pattern, effect));
  return Object.fromEntries(
    [...tools].map(([tool, effects]) => [
      tool,
      (effects.size === 1 && effects.get('*')) || Object.fromEntries(effects),
    ]),
  );
}

/** The user's providers, logins and plugins stay. The project's configuration and plugins are not loaded. */
function environment(config?: Config): NodeJS.ProcessEnv {
  const env = { ...process.env, OPENCODE_DISABLE_PROJECT_CONFIG: '1', LMAS_PASSIVE: '1' };
  if (!config) return env;
  const users: Partial<Config> = parseJsonc(process.env.OPENCODE_CONFIG_CONTENT || '{}') ?? {};
  const both = { agent: { ...users.agent, ...config.agent }, mcp: { ...users.mcp, ...config.mcp } };
  return { ...env, OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...users, ...config, ...both }) };
}

function caller(path: string, place: SpawnOptions): Call {
  return async (...args: string[]): Promise<string> => {
    for (let tries = 1; ; tries += 1) {
      const { stdout, failure } = await exec(path, args, { ...place, timeoutMs: CALL_TIMEOUT_MS });
      if (failure === undefined) return stdout;
      const said = `${failure} ${stdout}`.trim();
      if (isWorthRepeating(said, tries)) continue;
      const command = args.slice(0, 4).join(' ');
      throw new LmasError(`\`opencode ${command}\` failed: ${clip(said, 300)}.`, 'Try it by hand to see why.');
    }
  };
}
