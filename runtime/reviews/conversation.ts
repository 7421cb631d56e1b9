import type { Turn } from '../../machines/review/events.ts';
import { agentOf, isStep, type Round } from '../../machines/review/history.ts';
import { runTurn } from '../agents/run-turn.ts';
import { sha256 } from '../hash.ts';
import { type Agent, type Agents, isLive, type Session, type TurnState } from '../ports/agent.ts';
import { oneLine } from '../text.ts';
import { artifacts, type OpenReview, promptFilesDir } from './store.ts';

/** `sent` counts its turns, and `before` is what it had used when this step began. */
type UsedSession = { session: Session; sent: number; before: { tokens: number; cost: number } };

/** An agent's turns in one step of a review, with the step's record of them. */
export class Conversation {
  /** What the provider last said while the program was trying again, unless the turn has moved on since. */
  providerError: string | undefined;
  readonly #review: OpenReview;
  readonly #step: Round;
  readonly #agent: Agent;
  readonly #signal: AbortSignal | undefined;
  readonly #sessions: UsedSession[] = [];
  readonly #models = new Set<string>();
  #resume: Session | undefined;
  #current: Promise<UsedSession> | undefined;
  #doing: string | undefined;
  #outcome: string | undefined;

  constructor(review: OpenReview, step: Round, agents: Agents, signal?: AbortSignal) {
    this.#review = review;
    this.#step = step;
    this.#agent = agents(agentOf(step));
    this.#signal = signal;
    const resume = 'resume' in step.start ? step.start.resume : undefined;
    this.#resume = resume && { agent: agentOf(step), id: resume.id, folder: review.project.root };
  }

  /** Starts the program while the prompt is being made. `ask` reports a failure. */
  prepare(): void {
    this.#current ??= this.#begin();
    this.#current.catch(() => {});
  }

  /** Takes one turn, in the session of the turn before. */
  async ask(prompt: string): Promise<TurnState> {
    const { world } = this.#review.log;
    const { at, timeoutMs } = this.#step.start;
    if (this.#signal?.aborted) return { is: 'aborted' };
    this.#current ??= this.#begin();
    const current = await this.#current;
    current.sent += 1;
    this.#append('prompt', prompt);
    const turn = { session: current.session, number: current.sent, startedAt: world.clock.now() };
    const options = { signal: this.#signal, onState: (state: TurnState): void => this.#note(state) };
    const state = await runTurn(world, this.#agent, turn, prompt, at + timeoutMs - turn.startedAt, options);
    this.#outcome = state.is === 'answered' ? 'succeeded' : 'failed';
    if (state.is !== 'answered') return state;
    for (const model of state.models ?? []) this.#models.add(model);
    this.#append('response', state.texts.join('\n'));
    // A server that the builder left running could make the proof pass, so its processes are ended.
    if (this.#step.kind === 'build') await this.#agent.abort(turn.session);
    return { ...state, texts: state.texts.map(this.#review.ports.redactor(this.#review.project.root)) };
  }

  /** Those of the paths that the agent may not read. */
  async denied(paths: string[]): Promise<string[]> {
    this.#current ??= this.#begin();
    return this.#agent.denied((await this.#current).session, paths);
  }

  /** Has the next turn open a new session. */
  startAfresh(): void {
    this.#resume = undefined;
    this.#current = undefined;
  }

  /** Writes the transcript, and says what is known of the turns. A program that has died leaves gaps. */
  async end(): Promise<Turn> {
    await this.#current?.catch(() => {});
    const session = this.#sessions.at(-1)?.session;
    const [known, ...spent] = await Promise.all([
      session && this.#writeTranscript(session),
      ...this.#sessions.map(async ({ session, before }) => {
        const { tokens, cost } = await this.#agent.usage(session).catch(() => before);
        return { tokens: tokens - before.tokens, cost: cost - before.cost };
      }),
    ]);
    return {
      ...known,
      session: session && { id: session.id, agent: session.agent, directory: session.folder },
      outcome: this.#outcome,
      models: [...this.#models],
      tokens: spent.reduce((sum, { tokens }) => sum + tokens, 0),
      costUsd: spent.reduce((sum, { cost }) => sum + cost, 0),
    };
  }

  async #begin(): Promise<UsedSession> {
    this.#review.log.world.store.makeFolder(promptFilesDir(this.#review));
    const used = this.#resume ? await this.#reopen(this.#resume) : await this.#open();
    this.#sessions.push(used);
    return used;
  }

  async #open(): Promise<UsedSession> {
    const { project, log } = this.#review;
    const { kind, start } = this.#step;
    const session = await this.#agent.open({
      folder: project.root,
      title: `lmas ${kind}: ${log.state.opening.planFile}`,
      model: { model: start.model, variant: start.variant },
      ...(kind === 'build' ? { access: 'write', isConfined: true } : { access: 'read' }),
      alsoRead: promptFilesDir(this.#review),
    });
    const used = log.state.entries
      .filter(isStep)
      .map(({ result }) => result && 'turn' in result && result.turn.session?.id);
    if (used.includes(session.id)) throw new Error('It was given a session that was used before.');
    return { session, sent: 0, before: { tokens: 0, cost: 0 } };
  }

  /** The session itself is asked for its turns, since a round whose run died has not recorded them. */
  async #reopen(session: Session): Promise<UsedSession> {
    for (let sent = 0; ; sent += 1) {
      const state = await this.#agent.look({ session, number: sent + 1, startedAt: 0, isOrphan: true });
      const isUnsent = state.is === 'unsent' || (state.is === 'failed' && state.isUnsent);
      if (isUnsent && sent === 0) throw new Error(`The session ${session.id} is gone.`);
      if (isUnsent) return { session, sent, before: await this.#agent.usage(session) };
      if (isLive(state)) await this.#agent.abort(session);
    }
  }

  #note(state: TurnState): void {
    if (state.is === 'working' && state.doing && state.doing !== this.#doing) {
      this.#doing = state.doing;
      this.providerError = undefined;
      this.#append('stdout', oneLine(state.doing));
    }
    if ('message' in state && state.message !== this.providerError) this.#append('stderr', state.message);
    if (state.is === 'retrying') this.providerError = state.message;
    if (state.is === 'answered') this.providerError = undefined;
  }

  async #writeTranscript(session: Session): Promise<Partial<Turn>> {
    const transcript = await this.#agent.transcript?.(session).catch(() => undefined);
    if (!transcript) return {};
    const { executable, version, argv, config, messages } = transcript;
    const { log } = this.#review;
    const files = artifacts(log, this.#step);
    const write = (path: string, value: object): void =>
      log.world.store.write(path, `${JSON.stringify(value, null, 2)}\n`);
    write(files.command, { argv, cwd: session.folder });
    write(files.transcript, { messages });
    if (config && session.agent === 'opencode') write(files.config, config);
    const name = this.#step.kind === 'build' ? 'builder' : 'reviewer';
    const profile = { name, sha256: sha256(JSON.stringify(config ?? argv)) };
    return { executable, version, profile, messages: messages.length };
  }

  #append(name: 'prompt' | 'response' | 'stdout' | 'stderr', text: string): void {
    const { log } = this.#review;
    log.world.store.note(artifacts(log, this.#step)[name], `${text.trimEnd()}\n`);
  }
}
