import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { verdict } from '../../../fixtures/model/verdicts.ts';
import { lastStep } from '../../../machines/review/history.ts';
import { reviewDefinition } from '../../../machines/review/machine.ts';
import { openReview, realReviewPorts } from '../../../plugin/commands/review-ports.ts';
import { EventLog } from '../../../runtime/log/event-log.ts';
import { ReviewCommand } from '../../../runtime/reviews/command.ts';
import { authorizeBuild } from '../../../runtime/reviews/decisions.ts';
import { startInspection } from '../../../runtime/reviews/inspection.ts';
import { startBuild, startGraph, startPlanRound, startProof } from '../../../runtime/reviews/steps.ts';
import { work } from '../../../runtime/reviews/work.ts';
import { findProject } from '../../../runtime/system/project.ts';
import { gitProject } from '../../support/cli.ts';
import { commit } from '../git/project.ts';

export const PLAN = '# Greet\n\nWrite greeting.txt.\n\n```proof\ngrep hello greeting.txt\n```\n';

/**
 * A review in a real repository, whose steps are done in this process by agents that `script` speaks for. It is given
 * each turn, and returns the answer's text, the turn's state, or a function that gives the state at each look.
 */
export class StandInReview {
  turns = [];
  aborted = [];
  replies = [];
  installed = ['opencode', 'claude', 'codex'];
  /** Stops a step, as its run's interrupt does. */
  stop = new AbortController();
  root = gitProject();
  #sessions = new Map();
  script;

  constructor(script = () => verdict('APPROVED'), files = {}) {
    this.script = script;
    commit(this.root, { 'PLAN.md': PLAN, ...files });
  }

  command(options = {}) {
    const startStep = async (project, { dir }, { run }) => {
      const review = openReview(new EventLog(project.world, reviewDefinition, dir));
      await work(review, run, this.#agent, this.stop.signal);
    };
    return new ReviewCommand(findProject(this.root), { ...realReviewPorts(), startStep }, options);
  }

  authorize = (builder, unreviewedSpec = true) => authorizeBuild(this.command(), { builder, unreviewedSpec });
  plan = (options?) => this.#step(startPlanRound, options);
  graph = () => this.#step(startGraph);
  build = (options?) => this.#step(startBuild, options);
  inspect = (options?) => this.#step(startInspection, options);
  prove = (options?) => this.#step((command, _, all) => startProof(command, all), options);
  view = async () => (await this.command().settle()).view();
  read = (path) => readFileSync(join(this.root, path), 'utf8');
  forgetSessions = () => this.#sessions.clear();

  async #step(start, options = {}) {
    const command = await this.command(options).settle();
    const agents = { agents: this.#agent, installed: this.installed };
    const step = await start(command, agents, { timeout: 60_000, ...options });
    command.log.offer({ type: 'result.shown', run: step.start.run });
    return lastStep(command.log.state);
  }

  #agent = (agent) => ({
    check: async () => ({ isPriced: true }),
    open: async (spec) => {
      const id = `${agent}-${this.turns.length + 1}`;
      this.#sessions.set(id, { spec, answers: [] });
      return { agent, id, folder: spec.folder };
    },
    send: async ({ session, number }, prompt) => {
      const { spec, answers } = this.#sessions.get(session.id);
      const turn = { agent, session: session.id, number, prompt, spec };
      this.turns.push(turn);
      answers[number - 1] = await this.script(turn);
    },
    look: async ({ session, number }) => {
      const answer = this.#sessions.get(session.id)?.answers[number - 1] ?? { is: 'unsent' };
      const state = typeof answer === 'function' ? answer() : answer;
      return typeof state === 'string' ? { is: 'answered', texts: [state], models: [`${agent}/main`] } : state;
    },
    abort: async ({ id }) => void this.aborted.push(id),
    reply: async (_, reply) => void this.replies.push(reply),
    denied: async () => [],
    usage: async ({ id }) => ({ tokens: 10 * this.#sessions.get(id).answers.length, cost: 0 }),
    watch: (listener) => {
      const timer = setInterval(listener, 5);
      return () => clearInterval(timer);
    },
  });
}
