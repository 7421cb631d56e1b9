import * as z from 'zod';
import { parseJson } from '../../../runtime/json.ts';
import { ROLE_VARIABLE } from '../../../runtime/ports/agent.ts';
import { readText } from '../../../runtime/system/files.ts';
import { TAG_VARIABLE } from '../shared/headless/environment.ts';
import type { Connection, HeadlessProgram, Setting } from '../shared/headless/program.ts';
import type { Launch } from '../shared/headless/records.ts';
import { checkCodex, ownName } from './check.ts';
import { EventReader, Turn } from './events.ts';
import { START_TOOL, serveJobs } from './jobs.ts';
import { serveApprovals } from './requests.ts';
import { readerRights, writerRights } from './rights.ts';
import { trySandbox } from './sandbox.ts';
import { CodexServer } from './server.ts';

/** Codex has been seen to finish a turn without saying so, so it is asked this often. */
const ASK_EVERY_MS = 60_000;
const TURNS_SEARCHED = 20;

const Opened = z.object({
  thread: z.object({ id: z.string(), path: z.string().nullish() }),
  model: z.string(),
  modelProvider: z.string(),
});
const Turns = z.object({ data: z.array(Turn) });
const StoredItem = z.object({ type: z.literal('response_item'), payload: z.looseObject({}) });

/** Codex in a role: one `codex app-server` for each turn, on the user's own login. */
export const headlessCodex: HeadlessProgram = { name: 'codex', title: 'Codex', check: checkCodex, connect, messages };

function connect(setting: Setting): Connection {
  const { spec, env, activity, resume } = setting;
  const events = new EventReader(activity);
  const server = new CodexServer(spec.folder, env, (message) => events.read(message));
  const inThread = (method: string, params: object): Promise<unknown> =>
    server.request(method, { threadId: events.thread, ...params });
  const latestTurns = async (limit: number): Promise<Turn[]> =>
    Turns.parse(await inThread('thread/turns/list', { limit })).data;

  async function prepare(): Connection['ready'] {
    void trySandbox();
    const version = await server.initialize();
    const rights = await (spec.access === 'read' ? readerRights : writerRights)(server, setting);
    const hasJobs = spec.access === 'write' && !spec.isConfined;
    // The user's config may keep a command from inheriting these.
    const variables = [ROLE_VARIABLE, TAG_VARIABLE, 'LMAS_WORKTREE'].map((name) => [
      `shell_environment_policy.set.${name}`,
      env[name],
    ]);
    const config = { ...rights.config, ...Object.fromEntries(variables) };
    const params = { ...rights.params, config, model: spec.model.model && ownName(spec.model.model) };
    // Given a `cwd`, a new thread marks its folder as trusted in the user's config, and starts the repository's MCP servers.
    const { thread, model, modelProvider } = Opened.parse(
      await (resume
        ? server.request('thread/resume', { ...params, threadId: resume.id, cwd: spec.folder, excludeTurns: true })
        : server.request('thread/start', { ...params, dynamicTools: hasJobs ? [START_TOOL] : [] })),
    );
    Object.assign(events, { thread: thread.id, model: `${modelProvider}/${model}` });
    if (spec.access === 'write') serveApprovals(server, setting, events);
    if (hasJobs) serveJobs(server, setting, thread.id, rights);
    const { argv } = server;
    return {
      id: thread.id,
      launch: {
        executable: argv[0] ?? '',
        version,
        argv,
        config: params,
        file: thread.path ?? undefined,
        denied: rights.denied,
      },
    };
  }

  return {
    child: server.child,
    ready: prepare(),
    // A thread with no turn can be resumed only if it has a name.
    setTitle: async (name) => void (await inThread('thread/name/set', { name })),
    hasPrompt: async (id) =>
      (await latestTurns(TURNS_SEARCHED)).some(({ items }) => items.some(({ clientId }) => clientId === id)),
    async prompt(clientUserMessageId, text): Promise<void> {
      const asking = setInterval(
        () =>
          latestTurns(1).then(
            (turns) => turns[0] && events.readTurn(turns[0]),
            () => {},
          ),
        ASK_EVERY_MS,
      );
      void server.child.exited.then(() => clearInterval(asking));
      await inThread('turn/start', {
        clientUserMessageId,
        input: [{ type: 'text', text }],
        effort: spec.model.variant,
      });
    },
    async interrupt(): Promise<void> {
      // Codex refuses to interrupt a turn that it has not yet named, and would work on.
      await events.started;
      await inThread('turn/interrupt', { turnId: events.turn });
    },
  };
}

function messages(_session: string, { file }: Launch): unknown[] {
  const lines = (file && readText(file)?.split('\n')) || [];
  return lines.flatMap((line) => parseJson(StoredItem, line)?.payload ?? []);
}
