import type { Instance } from '../shared/instance.ts';
import { type Reader, readerOf } from '../shared/reader.ts';
import type { Hooks } from './api.ts';

type ReaderHooks = Pick<Hooks, 'tool.execute.before' | 'tool.execute.after' | 'experimental.chat.system.transform'>;

/** Ends a file's text in the output of `read`. No line of the file can match it, as each has its number before it. */
const END_OF_FILE = '\n</content>';

export function readerHooks({ owners }: Instance): ReaderHooks {
  const readerIn = async (session: string | undefined): Promise<Reader | undefined> =>
    session === undefined ? undefined : readerOf(await owners.get(session));

  return {
    async 'tool.execute.before'({ tool, sessionID }, { args }): Promise<void> {
      (await readerIn(sessionID))?.checkCall(tool, args);
    },

    // After the file, the host adds each AGENTS.md of the folders above it.
    async 'tool.execute.after'({ tool, sessionID }, result): Promise<void> {
      if (tool !== 'read' || !(await readerIn(sessionID))) return;
      const end = result.output.indexOf(END_OF_FILE);
      if (end >= 0) result.output = result.output.slice(0, end + END_OF_FILE.length);
    },

    // Other entries are those of other plugins, which a provider's login may need, or a compaction's own prompt.
    async 'experimental.chat.system.transform'({ sessionID }, { system }): Promise<void> {
      const reader = await readerIn(sessionID);
      const index = system.findIndex((entry) => entry.includes('<env>'));
      if (reader && index >= 0) system[index] = reader.instructions;
    },
  };
}
