import { randomUUID } from 'node:crypto';
import type { Usage } from '../../../../machines/node/events.ts';
import { NO_USAGE } from '../../../../machines/node/history.ts';
import { isInside } from '../../../../runtime/git/hidden.ts';
import type {
  ModelChoice,
  PermissionReply,
  PermissionRequest,
  Session,
  SessionSpec,
  Transcript,
  TurnRef,
  TurnState,
} from '../../../../runtime/ports/agent.ts';
import type { Project } from '../../../../runtime/ports/project.ts';
import { endLeftovers } from '../../../../runtime/system/process/leftovers.ts';
import type { Engine } from '../host.ts';
import { deniedAmong } from './denied.ts';
import { TAG_VARIABLE } from './environment.ts';
import type { HeadlessProgram } from './program.ts';
import { findRecord, readRecord, type SessionRecord, saveRecord } from './records.ts';
import { RunningTurn } from './running-turn.ts';
import { Spare } from './spare.ts';
import { type Started, startProgram } from './start.ts';

/** How long the process that opened a session waits for the first prompt. */
const UNSENT_MS = 30_000;

/** The `Agent` port on a program that runs once for each turn. Between turns, a session is only its record on disk. */
export class HeadlessEngine implements Engine {
  readonly #listeners = new Set<() => void>();
  readonly #unsent = new Map<string, Started>();
  readonly #turns = new Map<string, RunningTurn>();
  /** The sessions whose latest program this process has started, and so knows the end of. */
  readonly #ours = new Set<string>();
  /** An "always" holds for later sessions too, as long as this process lives. */
  readonly #allowed = new Set<string>();
  readonly #spare = new Spare((spec) => this.#startNew(spec));
  #lastSentTo: string | undefined;

  constructor(
    readonly project: Project,
    readonly program: HeadlessProgram,
  ) {}

  check(model: ModelChoice, use?: { reviews: boolean }): Promise<{ isPriced: boolean }> {
    return this.program.check(this.project, model, use);
  }

  async open(spec: SessionSpec): Promise<Session> {
    const started = (await this.#spare.take(spec)) ?? (await this.#startNew(spec));
    const { id, tag, launch } = started;
    this.#unsent.set(id, started);
    this.#ours.add(id);
    setTimeout(() => this.#dropUnsent(id), UNSENT_MS).unref();
    await started.connection.setTitle(spec.title);
    const unused = { usage: NO_USAGE, allowed: [], turns: {}, unconfirmed: [], hasHistory: false };
    saveRecord(this.project, id, { spec, tag, launch, ...unused });
    return { agent: this.program.name, id, folder: spec.folder };
  }

  async send({ session, number }: TurnRef, text: string): Promise<void> {
    const { id } = session;
    const record = readRecord(this.project, id);
    if (record.turns[number]) return;
    await this.#turns.get(id)?.stop();
    const wasCut = number > 1 && (record.turns[number - 1]?.end?.is ?? 'cut') === 'cut';
    // A cut turn's commands may still be at work, and a dead driver's program may still hold the session.
    if (wasCut || !this.#ours.has(id)) await this.abort(session);
    this.#ours.add(id);
    const turn = new RunningTurn(this.project, session, number, () => this.#notify());
    turn.begin(text, () => this.#connect(session, record));
    this.#turns.set(id, turn);
    this.#lastSentTo = id;
    void turn.finished.then(() => this.#turns.get(id) === turn && this.#turns.delete(id));
  }

  async look({ session, number }: TurnRef): Promise<TurnState> {
    const running = this.#turns.get(session.id);
    if (running?.number === number) return running.state();
    const turn = readRecord(this.project, session.id).turns[number];
    return turn ? (turn.end ?? { is: 'cut' }) : { is: 'unsent' };
  }

  async abort({ id, folder }: Session): Promise<void> {
    this.#prepareNext(id, folder);
    await Promise.all([this.#dropUnsent(id), this.#turns.get(id)?.stop()]);
    const record = findRecord(this.project, id);
    if (!record) return;
    await endLeftovers((variable) => variable(TAG_VARIABLE) === record.tag);
    const last = Object.values(record.turns).at(-1);
    if (last && last.end?.is !== 'answered') this.program.tidy?.(folder, last.sentAt);
  }

  async reply({ id, session }: PermissionRequest, reply: PermissionReply): Promise<void> {
    this.#turns.get(session.id)?.reply(id, reply);
  }

  async denied({ id, folder }: Session, paths: string[]): Promise<string[]> {
    return deniedAmong(paths, readRecord(this.project, id).launch.denied ?? [], this.project.root, folder);
  }

  async usage({ id }: Session): Promise<Usage> {
    return this.#turns.get(id)?.usage ?? readRecord(this.project, id).usage;
  }

  async transcript({ id }: Session): Promise<Transcript> {
    // The program writes the end of the conversation as it exits.
    await this.#turns.get(id)?.finished;
    const { launch } = readRecord(this.project, id);
    const { executable, version, argv, config } = launch;
    return { executable, version, argv, config, messages: this.program.messages(id, launch) };
  }

  watch(listener: () => void): () => void {
    this.#listeners.add(listener);
    return (): void => void this.#listeners.delete(listener);
  }

  async close(): Promise<void> {
    const stopTurn = async (turn: RunningTurn): Promise<void> => {
      // Nobody asked to stop it, so the next driver must not take it for the user's interruption.
      await turn.stop('cut');
      await this.abort(turn.session);
    };
    await Promise.all([
      this.#spare.stop(),
      ...[...this.#unsent.keys()].map((id) => this.#dropUnsent(id)),
      ...[...this.#turns.values()].map(stopTurn),
    ]);
  }

  #startNew(spec: SessionSpec): Promise<Started> {
    return startProgram(this.program, this.project, { spec, tag: randomUUID(), allowed: this.#allowed });
  }

  /** An executor that has just answered is aborted before its gate. In a worktree, the next one has another folder. */
  #prepareNext(id: string, folder: string): void {
    if (this.#lastSentTo !== id || !isInside(this.project.root, folder)) return;
    this.#lastSentTo = undefined;
    const { spec, turns = {} } = findRecord(this.project, id) ?? {};
    const hasAnswered = Object.values(turns).at(-1)?.end?.is === 'answered';
    if (hasAnswered && spec?.access === 'write' && !spec.isConfined) this.#spare.prepare({ ...spec, folder });
  }

  async #connect({ id, folder }: Session, record: SessionRecord): Promise<Started> {
    const started = this.#unsent.get(id);
    if (started && this.#unsent.delete(id) && started.isRunning()) return started;
    for (const subject of record.allowed) this.#allowed.add(subject);
    return startProgram(this.program, this.project, {
      // The project may have been moved since the session was opened.
      spec: { ...record.spec, folder },
      tag: record.tag,
      allowed: this.#allowed,
      resume: { id, hasHistory: record.hasHistory },
    });
  }

  async #dropUnsent(id: string): Promise<void> {
    const started = this.#unsent.get(id);
    if (this.#unsent.delete(id)) this.#ours.delete(id);
    await started?.connection.child.stop();
  }

  #notify(): void {
    for (const listener of this.#listeners) listener();
  }
}
