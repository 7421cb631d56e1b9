import { finding } from '../../../fixtures/model/verdicts.ts';
import { chainOf } from '../../../machines/review/chain.ts';
import { ReviewEvent } from '../../../machines/review/events.ts';
import { owedBlock } from '../../../machines/review/limits.ts';
import { reviewDefinition, stateOf } from '../../../machines/review/machine.ts';
import { nextStep } from '../../../machines/review/next.ts';

const TURN = { session: { id: 'ses_1' }, models: [], tokens: 0, costUsd: 0 };

/** A review told one step at a time, over files that are just their hashes. */
export class Story {
  review = reviewDefinition.open({
    type: 'review.opened',
    ...{ root: '/project', planFile: 'PLAN.md', at: 0 },
    limits: { planRounds: 5, fixRounds: 2, failuresInARow: 3 },
  });
  facts = { plan: 'plan', graph: undefined, tree: 'base', changed: (a, b) => (a === b ? [] : [`${a}>${b}`]) };
  #runs = 0;

  get state() {
    return stateOf(this.review);
  }

  get next() {
    return nextStep(this.review, this.facts)?.command;
  }

  /** The links that do not hold. */
  get broken() {
    const links = chainOf(this.review, this.facts).filter(({ status }) => status !== 'holds');
    return links.map(({ name, status }) => `${name} ${status}`).join(', ');
  }

  accepts(event) {
    return reviewDefinition.accepts(this.review, { ...ReviewEvent.parse(this.#complete(event)), at: 0 });
  }

  add(event) {
    if (!this.accepts(event)) throw new Error(`${event.type} cannot happen in ${this.state}`);
    this.review = reviewDefinition.apply(this.review, { ...ReviewEvent.parse(this.#complete(event)), at: 0 });
    for (const owed of owedBlock(this.review)) this.add(owed.event);
    return this;
  }

  start(type, fields = {}) {
    this.#runs += 1;
    return this.add({ type, ...fields });
  }

  edit(facts) {
    Object.assign(this.facts, facts);
    return this;
  }

  plan(verdict, fields = {}) {
    return this.start('plan.submitted', fields).#judge('plan.judged', verdict);
  }

  authorize(builder, unreviewed = false) {
    return this.add({ type: 'build.authorized', builder, unreviewed });
  }

  build(tree, agent = 'opencode') {
    return this.start('build.started', { agent }).edit({ tree }).add({ type: 'build.ended', report: '' });
  }

  loop(tree, status = 'completed', builders = ['opencode']) {
    if (!this.facts.graph) this.start('graph.requested').edit({ graph: 'graph' }).add({ type: 'graph.built' });
    return this.start('loop.started')
      .edit({ tree })
      .add({ type: 'loop.ended', status, builders, nodes: [{ id: 'a', status: 'DONE', attempts: 1 }] });
  }

  prove(exitCode = 0, tree = this.facts.tree) {
    const results = [{ command: 'test', exitCode, ms: 0 }];
    return this.start('proof.started').edit({ tree }).add({ type: 'proof.ended', results });
  }

  inspect(inspector, verdict, isPartial = false) {
    return this.start('inspection.started', { inspector, isPartial, since: 'base' }).#judge(
      'inspection.judged',
      verdict,
    );
  }

  #judge(type, verdict) {
    if (verdict === 'fails') return this.add({ type: 'step.failed', error: 'No model.' });
    const findings = verdict === 'REVISE' ? [finding('F1'), finding('F2')] : [];
    return this.add({ type, response: { verdict, summary: 'Read.', findings, limitations: ['None.'] } });
  }

  #complete(event) {
    const id = String(this.#runs);
    return {
      ...this.facts,
      run: id,
      loop: id,
      head: 'head',
      timeoutMs: 1,
      fresh: false,
      commands: [],
      turn: TURN,
      ...event,
    };
  }
}
