import type { ModelOverrides } from '../../../../machines/graph/graph.ts';
import { TypedOverrides } from '../../../../machines/graph/models.ts';
import type { SessionDefaults } from '../../../../machines/loop/events.ts';
import { describeIssues } from '../../../../machines/result-block.ts';
import { LmasError } from '../../../../runtime/errors.ts';
import type { Parent } from '../../../../runtime/ports/agent.ts';
import { type Client, requireSession } from './client.ts';

export type PluginOptions = { model_overrides?: unknown };

export type ParentOptions = Pick<Parent, 'environment'> & {
  major: 1 | 2;
  options(): Promise<PluginOptions | undefined>;
};

/** A loop's `host`, which its log keeps. The two versions keep their sessions apart. */
export function hostName(major: 1 | 2): string {
  return `OpenCode ${major}`;
}

export function parentOver(client: Client, { major, options, environment }: ParentOptions): Parent {
  const heldNotes = new Map<string, string[]>();
  /** `models` is synchronous, so `defaultsOf`, which a driver calls first, reads the options for it. */
  let knownOptions: PluginOptions | undefined;

  async function knownDefaults(id: string): Promise<SessionDefaults | undefined> {
    const [session, profiles] = await Promise.all([requireSession(client, id), client.profiles()]);
    const profile = profiles.find(({ name, isPrimary }) => (session.profile ? name === session.profile : isPrimary));
    const model = session.model ?? profile?.model ?? (await client.defaultModel());
    if (!profile || !model) return undefined;
    return { agent: profile.name, model: { provider: model.providerID, model: model.id }, variant: model.variant };
  }

  async function postWhenIdle(id: string, notes: string[]): Promise<void> {
    heldNotes.set(id, notes);
    await client.whenIdle(id).finally(() => heldNotes.delete(id));
    await client.postNote(id, notes.join('\n\n'));
  }

  return {
    handoff: { adapter: 'opencode', address: { major: String(major) } },
    environment,

    models(): ModelOverrides {
      const { data, error } = TypedOverrides.safeParse(knownOptions?.model_overrides);
      if (data) return data;
      throw new LmasError(
        `The plugin's option model_overrides is wrong: ${describeIssues(error)}.`,
        "Correct it in OpenCode's config.",
      );
    },

    async defaultsOf(id): Promise<SessionDefaults> {
      const [known, read] = await Promise.all([knownDefaults(id), options()]);
      knownOptions = read;
      if (known) return known;
      // With no model in its config, OpenCode 1 chooses one with a session's first message.
      await client.postNote(id, 'The sessions of a loop are children of this one.');
      const chosen = await knownDefaults(id);
      if (chosen) return chosen;
      throw new LmasError('OpenCode has no model for this session.', 'Choose one, or set "model" in its config.');
    },

    /** A note in a busy session would cost a model request, so it waits for the end of the turn. */
    async tell(id, text): Promise<void> {
      if (!(await client.isBusy(id))) return client.postNote(id, text);
      const held = heldNotes.get(id);
      held?.push(text);
      // It fails if the session is deleted or the project unloaded, and then there is nobody to tell.
      if (!held) postWhenIdle(id, [text]).catch(() => {});
      await client.showToast?.(id, text);
    },
  };
}
