import type { Usage } from '../../../../machines/node/events.ts';
import { addUsage, NO_USAGE } from '../../../../machines/node/history.ts';
import { LmasError } from '../../../../runtime/errors.ts';
import type { Agent, Session, TurnRef, TurnState } from '../../../../runtime/ports/agent.ts';
import type { Project } from '../../../../runtime/ports/project.ts';
import { type Client, descendants, type HostSession, requireSession } from './client.ts';
import { endShellCommands } from './leftovers.ts';
import { modelName, requireModel } from './models.ts';
import { type Isolation, planSession } from './open-session.ts';
import { readerOf } from './reader.ts';
import { answerOf, progressOf, type Step } from './steps.ts';

/** The `Agent` port on either version of OpenCode, from inside its plugin or from outside. */
export function agentOver(client: Client, project: Project, isolation?: Isolation): Agent {
  const { activity } = client;

  async function look(turn: TurnRef): Promise<TurnState> {
    const { id } = turn.session;
    const { state, steps } = await client.readTurn(turn);
    if (state.is === 'working') return lookAtWork(turn, steps);
    if (state.is !== 'retrying') activity.forget(id);
    if (state.is !== 'answered') return state;
    const message = whatWasSwapped(await requireSession(client, id), steps);
    return message ? { is: 'failed', cause: 'error', message } : answerOf(steps);
  }

  async function lookAtWork({ session, startedAt }: TurnRef, steps: Step[]): Promise<TurnState> {
    const progress = progressOf(steps);
    const activeAt = Math.max(startedAt, progress.activeAt, activity.follow(session.id));
    const request = await client.pendingRequest(session.id);
    if (!request) return { is: 'working', ...progress, activeAt };
    const text = `${request.tool}: ${request.patterns.join(', ')}`;
    return { is: 'asking', request: { id: request.id, session: { ...session, id: request.session }, text } };
  }

  return {
    async check(choice): Promise<{ isPriced: boolean }> {
      const [offered, fallback] = await Promise.all([
        client.models(),
        choice.model ? undefined : client.defaultModel(),
      ]);
      if (offered.length === 0) throw new LmasError('OpenCode has no model.', 'Sign in by `opencode auth login`.');
      const model = choice.model ?? (fallback && modelName(fallback));
      if (model === undefined) return { isPriced: offered.every(({ isPriced }) => isPriced) };
      return { isPriced: requireModel({ ...choice, model }, offered).isPriced };
    },

    async open(spec): Promise<Session> {
      const id = await client.create(await planSession(client, project, spec, isolation));
      return { agent: 'opencode', id, folder: spec.folder };
    },

    async send(turn, text): Promise<void> {
      activity.follow(turn.session.id);
      await client.prompt(turn, text);
    },

    look,

    async abort({ id }): Promise<void> {
      if (await client.read(id)) await client.interrupt(id);
      activity.forget(id);
      await endShellCommands(id);
    },

    reply: ({ id, session }, reply) => client.reply({ id, session: session.id }, reply),

    async denied({ id }, paths): Promise<string[]> {
      const reader = readerOf(await requireSession(client, id));
      return paths.filter((path) => reader?.isDenied(path));
    },

    async usage({ id }): Promise<Usage> {
      const [own, others] = await Promise.all([requireSession(client, id), descendants(client, id)]);
      return [own, ...others].reduce<Usage>(addUsage, NO_USAGE);
    },

    watch: (listener) => activity.watch(listener),
  };
}

/** Another plugin, or a person who opens the session, can change what it runs with. A review must not count that turn. */
export function whatWasSwapped({ role, directory }: HostSession, steps: Step[]): string | undefined {
  if (!role?.pinned) return undefined;
  const { profile, model, variant } = role.pinned;
  if (directory !== role.pinned.directory) return `The session ran in ${directory}, not ${role.pinned.directory}.`;
  for (const step of steps.filter(({ isSummary }) => !isSummary)) {
    if (step.profile !== profile) return `The turn ran as the agent "${step.profile}", not as "${profile}".`;
    if ((model && modelName(step.model) !== model) || (variant && step.model.variant !== variant)) {
      return `OpenCode answered with ${modelName(step.model)} (${step.model.variant ?? 'no variant'}), which was not asked for.`;
    }
  }
  return undefined;
}
