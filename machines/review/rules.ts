import type { AgentName } from '../graph/graph.ts';
import {
  type Assignment,
  baseline,
  editsSinceDelegation,
  type Facts,
  inspectionsOf,
  isDelegated,
} from './authorship.ts';
import { approval, brokenLink, type LinkName, listPaths } from './chain.ts';
import type { Builder, ModelChoice } from './events.ts';
import {
  authorization,
  lastCompleted,
  ofKind,
  runningLoop,
  runningStep,
  type StepOf,
  sinceAuthorization,
} from './history.ts';
import { type Allowance, fixRounds, inspections, isSpent, planRounds } from './limits.ts';
import { type Review, stateOf } from './machine.ts';
import { type Answers, listFindings, type Verdict } from './verdict.ts';

/** Why a step is illegal. Without a `remedy`, the review's next legal step is the remedy. */
export type Refusal = { what: string; remedy?: string };

export type GitStatus = { head: string | undefined; uncommitted: string[] };

type Asked = ModelChoice & { agent?: AgentName; answers?: Answers | undefined };

export function whyNotNow(review: Review): Refusal | undefined {
  if (review.snapshot.matches('resting')) return undefined;
  const busy = runningStep(review)?.kind ?? runningLoop(review)?.kind;
  return { what: `The review is ${stateOf(review)}${busy ? `, and its ${busy} step has not ended` : ''}.` };
}

export function whyNotPlan(review: Review, facts: Facts, asked: Asked & { fresh: boolean }): Refusal | undefined {
  if (authorization(review) && approval(review, facts.plan).status === 'holds' && !asked.fresh) {
    return { what: "The plan is approved as it is, and another round would withdraw the user's authorization." };
  }
  const last = lastCompleted(ofKind(review.entries, 'plan'));
  const verdict = last?.result?.response;
  if (isSpent(planRounds(review))) return atLimit('plan rounds', planRounds(review), verdict);
  if (verdict?.verdict === 'REVISE' && !asked.answers) return unanswered('The last round said REVISE.', verdict);
  return whyNotAnswers(last, asked.answers) ?? (asked.fresh ? undefined : whyNotResume(last, asked, '--fresh'));
}

export function whyNotAuthorize(
  review: Review,
  facts: Facts,
  asked: { builder: Builder; unreviewed: boolean },
): Refusal | undefined {
  const { status, detail } = approval(review, facts.plan);
  if (status !== 'holds' && !asked.unreviewed) return { what: `The plan is not approved: ${detail}.` };
  const granted = authorization(review);
  if (granted?.builder !== asked.builder || granted.plan !== facts.plan) return undefined;
  return { what: `A build of this plan by ${asked.builder} is already authorized.` };
}

/** Refuses a step unless every link before `link` holds. */
export function whyNotReach(review: Review, facts: Facts, link?: LinkName): Refusal | undefined {
  const broken = brokenLink(review, facts, link);
  return broken && { what: `The ${broken.name} link is ${broken.status}: ${broken.detail}.` };
}

/** The first delegated build starts from a clean checkout, and later ones from what it left. */
export function whyNotDelegate(review: Review, facts: Facts, git: GitStatus): Refusal | undefined {
  const last = review.entries.filter(isDelegated).at(-1);
  if (!sinceAuthorization(review).some(isDelegated)) {
    const isAsLeft = last && last.start.head === git.head && editsSinceDelegation(review, facts).length === 0;
    if (git.uncommitted.length === 0 || isAsLeft) return undefined;
    return {
      what: `A delegated build needs a clean checkout, and this one has changes: ${listPaths(git.uncommitted)}.`,
      remedy: 'Ask their owner to commit them or set them aside; never discard them.',
    };
  }
  if (last?.start.head === git.head) return undefined;
  return {
    what: `HEAD has moved from ${last?.start.head ?? 'no commit'}, where the build began.`,
    remedy: 'Move it back with `git reset --mixed`, or go on with `lmas review authorize --builder claude`.',
  };
}

export function whyNotBuild(review: Review, facts: Facts, asked: Asked): Refusal | undefined {
  const entries = sinceAuthorization(review);
  const inspection = lastCompleted(ofKind(entries, 'inspection'));
  if (isSpent(fixRounds(review))) return atLimit('fix rounds', fixRounds(review), inspection?.result?.response);
  const edits = entries.some(isDelegated) ? editsSinceDelegation(review, facts) : [];
  if (edits.length > 0) {
    return {
      what: `The checkout has changed since the builder left it: ${listPaths(edits)}.`,
      remedy: brokenLink(review, facts, 'proof')
        ? 'Undo those edits, or go on by hand with `lmas review authorize --builder claude`.'
        : 'Undo those edits, or finish the fix by hand and run `lmas review proof`.',
    };
  }
  return whyNotAnswers(inspection, asked.answers) ?? whyNotResume(lastCompleted(ofKind(entries, 'build')), asked);
}

export function whyNotInspect(
  review: Review,
  facts: Facts,
  owed: Assignment,
  answers: Answers | undefined,
): Refusal | undefined {
  const since = baseline(review)?.tree;
  // An approval of nothing would read as one of work that was committed before the build began.
  if (since !== undefined && facts.changed(since, facts.tree).length === 0) {
    return {
      what: 'No file has changed since the build began, so there is no diff to inspect.',
      remedy: 'Build the plan first. Work that was already committed then, or that git ignores, cannot be inspected.',
    };
  }
  const steps = ofKind(sinceAuthorization(review), 'inspection');
  const last = lastCompleted(inspectionsOf(steps, owed));
  const verdict = last?.result?.response;
  const edits = last ? facts.changed(last.start.tree, facts.tree) : [];
  const allowance = inspections(review, owed);
  if (isSpent(allowance)) return atLimit('inspections', allowance, verdict, edits);
  // Otherwise the same code could be shown to one inspector after another until one agreed.
  if (verdict?.verdict === 'REVISE' && edits.length === 0 && !answers) {
    return unanswered('The code has not changed since its inspection said REVISE.', verdict);
  }
  // With two inspections, the findings may be those of the one that comes second.
  return whyNotAnswers(last, answers) && whyNotAnswers(lastCompleted(steps), answers);
}

function whyNotAnswers(
  round: StepOf<'plan' | 'inspection'> | undefined,
  answers: Answers | undefined,
): Refusal | undefined {
  if (!answers) return undefined;
  const findings = round?.result?.response.findings ?? [];
  if (findings.length === 0 && answers.length > 0) {
    return { what: 'There are no findings to answer.', remedy: 'Leave --feedback out.' };
  }
  // Each verdict numbers its findings afresh, so a file left over from the round before can have the right ids.
  if (answers.length > 0 && JSON.stringify(answers) === JSON.stringify(round?.start.answers)) {
    return {
      what: `The last round was given this same feedback, and then found: ${listFindings(findings)}.`,
      remedy: 'Write new answers, to those findings.',
    };
  }
  const [known, answered] = [new Set(findings.map(({ id }) => id)), new Set(answers.map(({ id }) => id))];
  const skipped = findings.filter(({ id }) => !answered.has(id));
  if (skipped.length > 0) {
    return { what: `The feedback does not answer ${listFindings(skipped)}.`, remedy: 'Answer every finding.' };
  }
  const unknown = [...answered].filter((id) => !known.has(id));
  if (unknown.length === 0) return undefined;
  return {
    what: `The feedback answers ${unknown.join(', ')}, which the last round did not report.`,
    remedy: 'Answer the findings of that round only.',
  };
}

function whyNotResume(last: StepOf<'plan' | 'build'> | undefined, asked: Asked, wayOut?: string): Refusal | undefined {
  const wanted = { agent: last?.start.agent, ...asked };
  const differs = (['agent', 'model', 'variant'] as const).find((key) => last && wanted[key] !== last.start[key]);
  if (!differs) return undefined;
  return {
    what: `The session began with ${last?.start[differs] ?? `the default ${differs}`}, not ${asked[differs] ?? 'the default'}.`,
    remedy: `Leave --agent, --model and --variant out${wayOut ? `, or start a new session with ${wayOut}` : ''}.`,
  };
}

function unanswered(what: string, { findings }: Verdict): Refusal {
  return {
    what: `${what} Open findings: ${listFindings(findings)}.`,
    remedy: 'Fill in "accepted" and "reason" for each, and pass --feedback FILE.',
  };
}

function atLimit(name: string, { limit }: Allowance, verdict: Verdict | undefined, edits: string[] = []): Refusal {
  const open = verdict?.findings.length ? ` Open findings: ${listFindings(verdict.findings)}.` : '';
  const uninspected = edits.length > 0 ? ` Uninspected edits: ${listPaths(edits)}.` : '';
  return {
    what: `All ${limit} ${name} are used.${open}${uninspected}`,
    remedy: 'Stop and tell the user, who can grant one more with `lmas review reopen` or end with `lmas review close`.',
  };
}
