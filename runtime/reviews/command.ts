import { existsSync, realpathSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import type { Facts } from '../../machines/review/authorship.ts';
import type { ReviewEvent, ReviewOpening } from '../../machines/review/events.ts';
import { type Review, reviewDefinition } from '../../machines/review/machine.ts';
import { recordedFacts } from '../../machines/review/next.ts';
import type { Refusal } from '../../machines/review/rules.ts';
import { ifPresent, LmasError } from '../errors.ts';
import { isRepository } from '../git/repository.ts';
import type { Project } from '../ports/project.ts';
import { findProject } from '../system/project.ts';
import { hashFile } from './inputs.ts';
import { publishReview } from './publish.ts';
import { settleReview } from './settle.ts';
import { planFiles, type ReviewLog, reviewStore } from './store.ts';
import { commandLine, DEFAULT_PLAN, type ReviewView, readFacts, viewReview } from './view.ts';

const LIMITS: ReviewOpening['limits'] = { planRounds: 5, fixRounds: 2, failuresInARow: 3 };

/** One command's hold on the review of one plan. A review has no log until its first step has been allowed. */
export class ReviewCommand {
  readonly project: Project;
  readonly #opening: ReviewOpening;
  log: ReviewLog | undefined;

  /** `plan` is looked for in `cwd`, then at the top of the repository. */
  constructor(cwd: string, plan: string = DEFAULT_PLAN) {
    this.project = findProject(cwd);
    const { root } = this.project;
    if (!isRepository(root)) {
      throw new LmasError(`${cwd} is not in a git repository.`, 'Run `git init` there, or go to the repository.');
    }
    const path = resolve(existsSync(resolve(cwd, plan)) ? cwd : root, plan);
    const planFile = relative(root, ifPresent(() => realpathSync(path)) ?? path);
    this.#opening = { type: 'review.opened', root, planFile, limits: LIMITS };
    this.log = this.#openLogs()[0] ?? this.#lastLog();
  }

  get review(): Review {
    return this.log?.state ?? reviewDefinition.open({ ...this.#opening, at: Date.now() });
  }

  /** Picks up what has happened since the last command. */
  async settle(): Promise<this> {
    this.log?.assertOurs();
    if (this.log) await settleReview(this.log);
    return this;
  }

  /** Leaves a review that has ended behind, so that the next step opens a new one. */
  startAnewIfEnded(): void {
    if (this.log && reviewDefinition.isFinished(this.log.state)) this.log = undefined;
  }

  async facts(alsoExcluded: string[] = []): Promise<Facts> {
    if (this.log) return readFacts(this.log, alsoExcluded);
    return { ...recordedFacts(this.review), plan: hashFile(planFiles(this.review).plan) };
  }

  async view(): Promise<ReviewView> {
    return viewReview(this.review, await this.facts());
  }

  /** Throws if there is a refusal. */
  throwIfRefused(facts: Facts, refusal: Refusal | undefined): void {
    if (refusal) this.refuse(facts, refusal);
  }

  refuse(facts: Facts, refusal: Refusal): never {
    const { next } = viewReview(this.review, facts);
    const legal = next && `The next step is ${next.isUsers ? "the user's: " : ''}\`${next.command}\`.`;
    throw new LmasError(
      refusal.what,
      refusal.remedy ?? legal ?? `Start a new one with \`${commandLine(this.review, 'plan')}\`.`,
    );
  }

  /** The review's log, which is created if need be. */
  open(): ReviewLog {
    if (this.log) return this.log;
    const store = reviewStore(this.project);
    const log = store.create(this.project.world.clock.newLogId('review'), () => this.#opening);
    if (this.#openLogs().some(({ id }) => id !== log.id)) {
      store.remove(log.id);
      throw overtaken();
    }
    this.log = log;
    return log;
  }

  /** Appends a step that was allowed in the state as it was read, so it is refused if the log has moved since. */
  record(event: ReviewEvent): ReviewLog {
    const log = this.open();
    if (!log.tryAppend(event)) throw overtaken();
    publishReview(log);
    return log;
  }

  #openLogs(): ReviewLog[] {
    return reviewStore(this.project)
      .unfinished()
      .filter((log) => this.#isOfPlan(log));
  }

  #lastLog(): ReviewLog | undefined {
    const store = reviewStore(this.project);
    const id = store.ids().findLast((id) => this.#isOfPlan(store.open(id, { through: 0 })));
    return id === undefined ? undefined : store.open(id);
  }

  /** An approval does not travel with a copy of the project. */
  #isOfPlan(log: ReviewLog): boolean {
    if (!log.isReadable || log.readOnly?.kind === 'copied') return false;
    const { root, planFile } = log.state.opening;
    return root === this.#opening.root && planFile === this.#opening.planFile;
  }
}

function overtaken(): LmasError {
  return new LmasError('Another command has just moved this review on.', 'See `lmas review status`.');
}
