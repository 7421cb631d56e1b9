import { resolve } from 'node:path';
import * as z from 'zod';
import { explain, LmasError } from '../../../runtime/errors.ts';
import { waitUntil } from '../../../runtime/log/follow.ts';
import { realClock } from '../../../runtime/system/clock.ts';
import { existingFolder } from '../../../runtime/system/project.ts';
import { clip } from '../../../runtime/text.ts';
import { type DoctorOptions, type Finding, fail, inScratchFolder, ok } from '../../setup/host-setup.ts';
import { installedPackage } from '../../setup/installed-copy.ts';
import { configuredServer, serverCredentials } from './shared/caller.ts';
import { majorOf, type OpenCodeProgram, requireSupported } from './shared/find.ts';
import { startPrivateServer } from './shared/private-server.ts';
import { ApiError, ignoreIfLoading, type Server, serverApi } from './shared/server-api.ts';

type Target = Server & { directory?: string; workspace?: string };

const TOOLS = ['lmas_start', 'lmas_status', 'lmas_cancel', 'lmas_info'];
/** With no network, OpenCode 1 takes about 75 s to open its first project. */
const LOADING = { pollMs: 100, limitMs: 120_000 };
const SEE_LOG = 'Run `lmas install --agent opencode` and restart OpenCode. Its log says why a plugin was skipped.';

const Version = z.object({ version: z.string() });
const Plugins = z.object({
  data: z.array(
    z.object({
      id: z.string().optional(),
      source: z.object({ path: z.string().optional() }),
      state: z.object({ status: z.string(), error: z.string().optional() }),
    }),
  ),
});

/** OpenCode skips a plugin that it cannot load with only a line in its log, so the one sure check is to load it. */
export function probePrivateServer(program: OpenCodeProgram, { directory }: DoctorOptions): Promise<Finding> {
  return inScratchFolder(async (scratch) => {
    const cwd = directory === undefined ? scratch : existingFolder(directory);
    // With a database of its own, it has no interrupted session to resume.
    const env = { ...process.env, OPENCODE_DB: ':memory:' };
    const { url, credentials, stop } = await startPrivateServer(program, { cwd, env });
    try {
      return await probe({ url, credentials, directory: cwd }, program.version);
    } finally {
      await stop();
    }
  });
}

export async function probeLiveServer(typed: string, options: DoctorOptions): Promise<Finding> {
  const { origin, pathname } = new URL(typed);
  const url = origin + pathname.replace(/\/+$/, '');
  const isPasswordForIt = url === configuredServer(process.env);
  const credentials = serverCredentials({
    ...(isPasswordForIt && process.env),
    ...(options.serverUsername && { LMAS_OPENCODE_USERNAME: options.serverUsername }),
    ...(options.serverPassword && { LMAS_OPENCODE_PASSWORD: options.serverPassword }),
  });
  const directory = options.directory && resolve(options.directory);
  const server = { url, credentials, directory, workspace: options.workspace };
  // Each answers the other's path with a web page.
  const about = (await get(server, '/api/info', Version)) ?? (await get(server, '/global/health', Version));
  return about ? probe(server, about.version) : fail(`${url} is not an OpenCode server.`, 'Check --server-url.');
}

async function probe(server: Target, version: string): Promise<Finding> {
  requireSupported(version);
  const ask = majorOf(version) === 2 ? askOpenCode2 : askOpenCode1;
  const host = `OpenCode ${version}`;
  const finding = await waitUntil(realClock, () => ask(server, host).catch(ignoreIfLoading), LOADING);
  return finding ?? fail(`${host} was still loading its plugins after two minutes.`, 'See its log.');
}

async function askOpenCode1(server: Target, host: string): Promise<Finding> {
  const tools = await get(server, '/experimental/tool/ids', z.array(z.string()));
  if (!tools) return fail(`${host} could not open a project.`, 'Run `opencode debug config` to see why.');
  const missing = TOOLS.filter((tool) => !tools.includes(tool));
  if (missing.length === 0) return ok(`${host} loaded the plugin.`);
  return fail(`${host} did not load the plugin: it has no ${missing.join(', ')}.`, SEE_LOG);
}

/** Undefined while it is loading, when the list lacks even the built-in plugins. */
async function askOpenCode2(server: Target, host: string): Promise<Finding | undefined> {
  const plugins = (await get(server, '/api/plugin', Plugins))?.data;
  if (!plugins) return fail(`${host} could not open a project.`, 'Run `opencode debug config` to see why.');
  if (plugins.length === 0) return undefined;
  const state = plugins.find(({ id, source }) => id === 'lmas' || source.path?.startsWith(installedPackage()))?.state;
  if (state?.status === 'active') return ok(`${host} loaded the plugin.`);
  const reason = state?.error ? `: ${clip(state.error.split('\n')[0] ?? '', 200)}` : '';
  return fail(`${host} did not load the plugin${reason}.`, SEE_LOG);
}

/** Undefined unless the server answers with that shape. */
async function get<T>(server: Target, path: string, schema: z.ZodType<T>): Promise<T | undefined> {
  const { url, credentials, directory = '', workspace } = server;
  const query = workspace ? `?${new URLSearchParams({ workspace })}` : '';
  try {
    return schema.safeParse(await serverApi(server, directory)('GET', path + query)).data;
  } catch (error) {
    if (!(error instanceof ApiError)) throw new LmasError(`At ${url}, ${explain(error)}.`, 'Check that it is running.');
    if (error.status !== 401) return undefined;
    throw new LmasError(
      `${url} wants ${credentials ? 'another' : 'a'} password.`,
      'Set LMAS_OPENCODE_PASSWORD, and LMAS_OPENCODE_SERVER_URL to this URL.',
    );
  }
}
