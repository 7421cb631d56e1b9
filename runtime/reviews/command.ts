import { relative, resolve } from 'node:path';
import type { Facts } from '../../machines/review/authorship.ts';
import type { ReviewEvent, ReviewOpening } from '../../machines/review/events.ts';
import { type Review, reviewDefinition } from '../../machines/review/machine.ts';
import { recordedFacts } from '../../machines/review/next.ts';
import type { GitStatus, Refusal } from '../../machines/review/rules.ts';
import { LmasError } from '../errors.ts';
import type { Project } from '../ports/project.ts';
import { writeMissingSkeleton } from './feedback.ts';
import type { ReviewPorts } from './ports.ts';
import { publishReview } from './publish.ts';
import { settleReview } from './settle.ts';
import { type OpenReview, type PlanFiles, planFiles, type ReviewLog, reviewStore } from './store.ts';
import { workspaceOf } from './tree.ts';
import { commandLine, DEFAULT_PLAN, type ReviewView, readFacts, viewReview, withFeedbackFile } from './view.ts';

const LIMITS: ReviewOpening['limits'] = { planRounds: 5, fixRounds: 2, failuresInARow: 3 };

/** Finds or creates a plan's review log for one CLI command. There is no log until a first step has been allowed. */
export class ReviewCommand {
  readonly project: Project;
  readonly ports: ReviewPorts;
  readonly files: PlanFiles;
  readonly #cwd: string;
  readonly #opening: ReviewOpening;
  log: ReviewLog | undefined;

  constructor(
    project: Project,
    ports: ReviewPorts,
    { cwd = project.root, plan = DEFAULT_PLAN }: { cwd?: string; plan?: string } = {},
  ) {
    this.project = project;
    this.ports = ports;
    this.#cwd = cwd;
    const { root } = project;
    const planFile = this.locate(plan);
    this.files = planFiles(root, planFile);
    this.#opening = { type: 'review.opened', root, planFile, limits: LIMITS };
    this.log = this.#unfinishedLogs()[0] ?? this.#lastLog();
  }

  get review(): Review {
    return this.log?.state ?? reviewDefinition.open({ ...this.#opening, at: this.project.world.clock.now() });
  }

  /** A typed path, as a path from the top of the repository. It is looked for in the current folder, then at the top. */
  locate(typed: string): string {
    const { root, world } = this.project;
    const atTop = resolve(root, typed);
    return relative(root, world.store.resolve(resolve(this.#cwd, typed)) ?? world.store.resolve(atTop) ?? atTop);
  }

  /** Picks up what has happened since the last command. Throws if the review is not this process's to act on. */
  async settle(): Promise<this> {
    this.log?.assertOurs();
    if (!this.log) return this;
    await settleReview(this.open());
    writeMissingSkeleton(this.open());
    return this;
  }

  /** Forgets a review that has ended, so that the next step opens a new one. */
  startAnewIfEnded(): void {
    if (this.log?.isFinished) this.log = undefined;
  }

  async facts(alsoExcluded: string[] = []): Promise<Facts> {
    if (this.log) return readFacts(this.open(), alsoExcluded);
    return { ...recordedFacts(this.review), plan: this.ports.files.hash(this.files.plan) };
  }

  async gitStatus(alsoExcluded: string[] = []): Promise<GitStatus> {
    const { head, uncommitted } = await workspaceOf(this.open(), alsoExcluded).status();
    return { head, uncommitted };
  }

  async view(): Promise<ReviewView> {
    return viewReview(this.review, await this.facts(), this.#planName());
  }

  /** The whole command line for a subcommand of this review. */
  line(command: string): string {
    return commandLine(this.review, command, this.#planName());
  }

  throwIfRefused(facts: Facts, refusal: Refusal | undefined): void {
    if (refusal) this.refuse(facts, refusal);
  }

  refuse(facts: Facts, { what, remedy }: Refusal): never {
    const { next } = viewReview(this.review, facts, this.#planName());
    const legal = next && `The next step is ${next.isUsers ? "the user's: " : ''}\`${next.command}\`.`;
    const advice = remedy?.replace(/(?<=`)lmas review ([^`]+)/g, (_, command: string) => this.line(command));
    throw new LmasError(
      what,
      advice ? withFeedbackFile(this.review, advice) : (legal ?? `Start a new one with \`${this.line('plan')}\`.`),
    );
  }

  /** The review, whose log is created if need be. */
  open(): OpenReview {
    this.log ??= this.#create();
    return { project: this.project, log: this.log, ports: this.ports };
  }

  /** Appends a step that was allowed in the state as it was read, so it is refused if the log has moved since. */
  record(event: ReviewEvent): OpenReview {
    const review = this.open();
    review.log.migrate();
    if (!review.log.tryAppend(event)) throw overtaken();
    publishReview(review);
    return review;
  }

  #create(): ReviewLog {
    const store = reviewStore(this.project);
    const log = store.create(this.project.world.clock.newLogId('review'), () => this.#opening);
    if (this.#unfinishedLogs().every(({ id }) => id === log.id)) return log;
    store.remove(log.id);
    throw overtaken();
  }

  /** What `--plan` must say to mean this review from the current folder. Undefined if no other could be meant. */
  #planName(): string | undefined {
    const { planFile } = this.#opening;
    if (this.locate(planFile) !== planFile) return this.files.plan;
    const hasOthers = reviewStore(this.project)
      .unfinished()
      .some(({ id }) => id !== this.log?.id);
    return hasOthers ? planFile : undefined;
  }

  /** Ours come first. One that a newer lmas wrote cannot be read, and so may be of any plan. */
  #unfinishedLogs(): ReviewLog[] {
    const store = reviewStore(this.project);
    return store
      .unfinishedIds()
      .map((id) => store.open(id))
      .filter((log) => (log.isReadable ? this.#isOfPlan(log) && !log.isFinished : log.readOnly?.kind === 'newer'))
      .sort((a, b) => Number(a.readOnly !== undefined) - Number(b.readOnly !== undefined));
  }

  /** The plan's latest review, leaving out those that were copied here with the project. */
  #lastLog(): ReviewLog | undefined {
    const store = reviewStore(this.project);
    const isOurs = (log: ReviewLog): boolean =>
      log.isReadable && log.readOnly?.kind !== 'copied' && this.#isOfPlan(log);
    const id = store.ids().findLast((id) => isOurs(store.open(id, { through: 0 })));
    return id === undefined ? undefined : store.open(id);
  }

  #isOfPlan(log: ReviewLog): boolean {
    const { root, planFile } = log.state.opening;
    return root === this.#opening.root && planFile === this.#opening.planFile;
  }
}

function overtaken(): LmasError {
  return new LmasError('Another command has just moved this review on.', 'See `lmas review status`.');
}
