import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import * as z from 'zod';
import { LmasError } from '../../../runtime/errors.ts';
import type { Connection, HeadlessProgram, Setting } from '../shared/headless/program.ts';
import { checkClaude, claudePath, ownName } from './check.ts';
import { EventReader, SessionUsage } from './events.ts';
import { removePlaceholders, storedMessages, transcriptPath } from './files.ts';
import { readerRights } from './reader.ts';
import { unreadable } from './rules.ts';
import { ClaudeStream, STREAM_FLAGS } from './stream.ts';
import { writerRights } from './writer.ts';

const Initialized = z.object({ claude_code_version: z.string().optional() });

/** Claude Code in a role: one `claude --print` for each turn, on the user's own login. */
export const headlessClaude: HeadlessProgram = {
  name: 'claude',
  title: 'Claude Code',
  check: checkClaude,
  connect,
  explainExit,
  tidy: removePlaceholders,
  messages: storedMessages,
};

function connect(setting: Setting): Connection {
  const { spec, activity, resume } = setting;
  const { model, variant } = spec.model;
  const id = resume?.id ?? randomUUID();
  const rights = spec.access === 'read' ? readerRights(setting) : writerRights(setting, id);
  const executable = claudePath();
  const argv = [
    ...[executable, ...STREAM_FLAGS, '--include-partial-messages', '--permission-prompt-tool', 'stdio'],
    ...[resume && canResume(resume) ? '--resume' : '--session-id', id],
    ...[...rights.flags, '--settings', JSON.stringify(rights.settings)],
    ...(model ? [`--model=${ownName(model)}`] : []),
    ...(variant ? [`--effort=${variant}`] : []),
  ];
  // A background task would start a turn of its own when it ends.
  const env = { ...setting.env, CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1' };

  const askUsage = async (): Promise<z.infer<typeof SessionUsage>> =>
    SessionUsage.parse(await stream.request('get_usage', { skip_behaviors: true, detached: true }));
  // The turn's result has the total too, so a request that fails here loses nothing.
  const events: EventReader = new EventReader(activity, () =>
    askUsage().then(
      (total) => events.countUpTo(total),
      () => {},
    ),
  );
  const stream = new ClaudeStream(argv, spec.folder, env, {
    onEvent: (event): void => events.read(event),
    onRequest: rights.onRequest,
  });

  async function prepare(): Connection['ready'] {
    const { claude_code_version: version } = Initialized.parse(await stream.request('initialize', rights.initialize));
    const denied = unreadable(await rights.establish(stream));
    if (resume) events.total = await askUsage();
    return { id, launch: { executable, version, argv, config: rights.settings, denied } };
  }

  return {
    child: stream.child,
    ready: prepare(),
    setTitle: async (title) => void (await stream.request('rename_session', { title })),
    hasPrompt: async (prompt) => storedMessages(id).some(({ uuid }) => uuid === prompt),
    async prompt(uuid, content): Promise<void> {
      events.prompt = uuid;
      // Without `client_composed`, a leading `/` would run a command, and an `@path` anywhere would attach that file.
      stream.child.send({ type: 'user', uuid, client_composed: true, message: { role: 'user', content } });
    },
    interrupt: async () => void (await stream.request('interrupt')),
  };
}

function explainExit(reason: string): LmasError | undefined {
  if (!reason.includes('root/sudo')) return undefined;
  return new LmasError(
    'Claude Code refuses the defaultMode bypassPermissions as root.',
    'In its settings, replace that by {"permissions": {"allow": ["Bash"]}}.',
  );
}

/** A session that never stored a prompt leaves a file that Claude Code can neither resume nor start again. */
function canResume({ id, hasHistory }: { id: string; hasHistory: boolean }): boolean {
  if (storedMessages(id).length > 0) return true;
  if (hasHistory) throw new LmasError(`Claude Code no longer has the session ${id}.`, 'Start the work in a new one.');
  const stub = transcriptPath(id);
  if (stub) rmSync(stub);
  return false;
}
