import { randomUUID } from 'node:crypto';
import type { Usage } from '../../../../machines/node/events.ts';
import { addUsage } from '../../../../machines/node/history.ts';
import { explain } from '../../../../runtime/errors.ts';
import type { PermissionReply, Session, TurnState } from '../../../../runtime/ports/agent.ts';
import type { Project } from '../../../../runtime/ports/project.ts';
import { within } from './child.ts';
import { readRecord, type SessionRecord, saveRecord, type TurnEnd } from './records.ts';
import type { Started } from './start.ts';

/** How long an interrupted program gets to end its tool call and report what it used. */
const INTERRUPT_MS = 3000;

/** One turn, from its prompt until its program has exited. It keeps the session's record up to date. */
export class RunningTurn {
  /** Resolves once the program has exited. */
  finished: Promise<void> = Promise.resolve();
  readonly #record: SessionRecord;
  readonly #usedBefore: Usage;
  #saved = '';
  #started: Started | undefined;
  #stoppedAs: 'aborted' | 'cut' | undefined;

  constructor(
    readonly project: Project,
    readonly session: Session,
    readonly number: number,
    readonly notify: () => void,
  ) {
    this.#record = readRecord(project, session.id);
    this.#usedBefore = this.#record.usage;
  }

  get usage(): Usage {
    return this.#record.usage;
  }

  /** Records the turn as sent, and runs it. Throws, with nothing sent, if it cannot be recorded. */
  begin(text: string, connect: () => Promise<Started>): void {
    const record = this.#record;
    for (const turn of Object.values(record.turns)) turn.end ??= { is: 'cut' };
    record.turns[this.number] = { sentAt: Date.now() };
    record.unconfirmed.push({ id: randomUUID(), text });
    this.#save();
    this.finished = this.#run(connect)
      .catch((error: unknown) => this.#update({ is: 'failed', cause: 'error', message: explain(error) }))
      .then(() => this.#started?.connection.child.stop());
  }

  state(): TurnState {
    const starting: TurnState = { is: 'working' };
    return this.#record.turns[this.number]?.end ?? this.#started?.activity.state(this.session) ?? starting;
  }

  reply(request: string, reply: PermissionReply): void {
    this.#started?.activity.answer(request, reply);
  }

  /** A turn that has ended keeps its result. */
  async stop(as: 'aborted' | 'cut' = 'aborted'): Promise<void> {
    this.#stoppedAs ??= as;
    const { connection, activity } = this.#started ?? {};
    if (connection && !activity?.end) {
      void connection.interrupt().catch(() => {});
      await within(INTERRUPT_MS, this.finished);
      activity?.ended({ is: as });
    }
    await this.finished;
  }

  async #run(connect: () => Promise<Started>): Promise<void> {
    this.#started = await connect();
    const { activity, connection, launch } = this.#started;
    this.#record.launch = launch;
    if (this.#stoppedAs) return this.#update({ is: this.#stoppedAs });
    void connection.child.exited.then(({ wasKilled, reason }) => {
      const failure: TurnEnd = { is: 'failed', cause: 'error', message: `The agent stopped: ${reason}` };
      activity.ended(wasKilled || this.#stoppedAs ? { is: this.#stoppedAs ?? 'cut' } : failure);
    });
    await new Promise<void>((resolve, reject) => {
      activity.onChange = (): void => {
        this.#update(activity.end?.is === 'aborted' ? { is: this.#stoppedAs ?? 'aborted' } : activity.end);
        if (activity.end) resolve();
      };
      this.#sendPrompts(this.#started as Started).catch(reject);
    });
  }

  /** An earlier prompt that the program never stored goes first, since this one may only say "continue". */
  async #sendPrompts({ connection }: Started): Promise<void> {
    const prompts = this.#record.unconfirmed;
    let first = prompts.length - 1;
    while (first > 0 && !(await connection.hasPrompt(prompts[first - 1]?.id ?? ''))) first -= 1;
    const texts = new Set(prompts.slice(first).map(({ text }) => text));
    if (!this.#stoppedAs) await connection.prompt(prompts.at(-1)?.id ?? '', [...texts].join('\n\n'));
  }

  #update(end: TurnEnd | undefined): void {
    const record = this.#record;
    const { activity } = this.#started ?? {};
    const turn = record.turns[this.number];
    if (!turn || turn.end) return;
    turn.end = end;
    if (activity) {
      record.usage = addUsage(this.#usedBefore, activity.usage);
      record.allowed = [...activity.allowed];
      if (activity.hasReply) Object.assign(record, { hasHistory: true, unconfirmed: [] });
    }
    try {
      this.#save();
    } catch {
      // On a full disk the turn goes on. If its end cannot be saved either, it later looks cut, and is continued.
    }
    this.notify();
  }

  #save(): void {
    const text = JSON.stringify(this.#record);
    if (text !== this.#saved) saveRecord(this.project, this.session.id, this.#record);
    this.#saved = text;
  }
}
