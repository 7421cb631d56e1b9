import { randomUUID } from 'node:crypto';
import type { Usage } from '../../../../machines/node/events.ts';
import { addUsage, NO_USAGE } from '../../../../machines/node/history.ts';
import type { PermissionReply, Session, TurnState } from '../../../../runtime/ports/agent.ts';
import { clip, firstLine } from '../../../../runtime/text.ts';
import { repeatedFailures } from '../repeated-failures.ts';
import type { TurnEnd } from './records.ts';

type Question = { id: string; text: string; subject: string; answer(reply: PermissionReply): void };

/** What one turn has done so far. A program's events are reported here, in the same words for every program. */
export class Activity {
  /** What this turn has used. */
  usage: Usage = NO_USAGE;
  hasReply = false;
  end: TurnEnd | undefined;
  readonly #texts: string[] = [];
  readonly #models = new Set<string>();
  readonly #runningCalls = new Map<string, string>();
  #questions: Question[] = [];
  #doing: string | undefined;
  #activeAt = Date.now();
  #failures: string[] = [];
  #isStepEmpty = true;
  #emptySteps = 0;
  #retrying: string | undefined;

  /** `allowed` holds the subjects that the user has answered with "always". */
  constructor(
    readonly allowed: Set<string>,
    public onChange: () => void = () => {},
  ) {}

  /** The provider sent something, however little. This is too frequent to tell anyone of, unless it ends an outage. */
  heard(): void {
    this.#activeAt = Date.now();
    if (this.#retrying === undefined) return;
    this.#retrying = undefined;
    this.onChange();
  }

  /** A part of the model's reply in the session itself, not in a subagent. */
  replied(model: string, text?: string): void {
    this.hasReply = true;
    this.#models.add(model);
    if (text?.trim()) {
      this.#texts.push(text);
      this.#isStepEmpty = false;
    }
    this.heard();
  }

  callStarted(id: string, call: string): void {
    this.#runningCalls.set(id, call);
    this.#doing = clip(firstLine(call), 200);
    this.#isStepEmpty = false;
    this.heard();
    this.onChange();
  }

  callEnded(id: string, hasFailed: boolean): void {
    const call = this.#runningCalls.get(id);
    if (call === undefined) return;
    this.#runningCalls.delete(id);
    this.#failures = hasFailed ? [...this.#failures, call] : [];
    this.heard();
    this.onChange();
  }

  /** One request to the provider has had its whole answer. */
  stepEnded(): void {
    this.#emptySteps = this.#isStepEmpty ? this.#emptySteps + 1 : 0;
    this.#isStepEmpty = true;
  }

  used(more: Usage): void {
    this.usage = addUsage(this.usage, more);
    this.onChange();
  }

  retrying(message: string): void {
    this.#retrying = message;
    this.onChange();
  }

  /** Waits for the user. `subject` is what is asked for, and `reason` the agent's words, which vary between requests. */
  ask(subject: string, reason?: string | null, id: string = randomUUID()): Promise<PermissionReply> {
    if (this.allowed.has(subject)) return Promise.resolve({ decision: 'always' });
    return new Promise((answer) => {
      this.#questions.push({ id, subject, text: reason ? `${subject} (${reason})` : subject, answer });
      this.onChange();
    });
  }

  /** Does nothing if the request is no longer open. */
  answer(id: string, reply: PermissionReply): void {
    const question = this.#questions.find((open) => open.id === id);
    if (!question) return;
    if (reply.decision === 'always') this.allowed.add(question.subject);
    question.answer(reply);
    this.withdraw(id);
  }

  withdraw(id: string): void {
    this.#questions = this.#questions.filter((open) => open.id !== id);
    this.#activeAt = Date.now();
    this.onChange();
  }

  answered(isCutOff?: boolean): void {
    this.ended({ is: 'answered', texts: this.#texts, models: [...this.#models], isCutOff });
  }

  /** Only the first end counts. */
  ended(end: TurnEnd): void {
    if (this.end) return;
    this.end = end;
    this.onChange();
  }

  state(session: Session): TurnState {
    const [question] = this.#questions;
    if (this.end) return this.end;
    if (question) return { is: 'asking', request: { id: question.id, session, text: question.text } };
    if (this.#retrying !== undefined) return { is: 'retrying', message: this.#retrying };
    return {
      is: 'working',
      doing: this.#doing,
      isWaitingForModel: this.#runningCalls.size === 0,
      activeAt: this.#activeAt,
      repeatedFailures: repeatedFailures(this.#failures),
      emptySteps: this.#emptySteps,
    };
  }
}
