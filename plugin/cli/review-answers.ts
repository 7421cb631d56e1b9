import { createInterface } from 'node:readline/promises';
import { lastCompleted, ofKind } from '../../machines/review/history.ts';
import { isSpent, planRounds } from '../../machines/review/limits.ts';
import { whyNotNow } from '../../machines/review/rules.ts';
import type { Finding } from '../../machines/review/verdict.ts';
import { LmasError } from '../../runtime/errors.ts';
import type { ReviewCommand } from '../../runtime/reviews/command.ts';
import { blankAnswer, type Draft, isBlank, readDrafts, saveDrafts } from '../../runtime/reviews/feedback.ts';
import { renderFinding } from '../render/review.ts';

/**
 * Asks at the terminal for each answer that the review's feedback file lacks, if the last round of the plan wants any.
 * Returns the feedback file for the next round. Another file that the user has `named` is left as it is.
 */
export async function askForAnswers(command: ReviewCommand, named: string | undefined): Promise<string | undefined> {
  const { review, ports, files } = command;
  const round = lastCompleted(ofKind(review.entries, 'plan'));
  const verdict = round?.result?.response;
  const isDue = round?.isShown && verdict?.verdict === 'REVISE' && !whyNotNow(review) && !isSpent(planRounds(review));
  if (!isDue || (named && command.locate(named) !== command.locate(files.feedback))) return named;

  const saved = ports.files.hash(files.feedback) ? readDrafts(ports, files.feedback) : [];
  const drafts = verdict.findings.map((finding) => saved.find(({ id }) => id === finding.id) ?? blankAnswer(finding));
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const ask = (question: string): Promise<string> =>
    terminal.question(question).catch(() => {
      throw new LmasError('No round was held.', `The answers so far are in ${files.feedback}. Run the command again.`);
    });
  try {
    for (const [index, finding] of verdict.findings.entries()) {
      if (!isBlank(drafts[index] as Draft)) continue;
      drafts[index] = await askForAnswer(ask, finding);
      saveDrafts(command.open(), drafts);
    }
  } finally {
    terminal.close();
  }
  return files.feedback;
}

async function askForAnswer(ask: (question: string) => Promise<string>, finding: Finding): Promise<Draft> {
  const askUntil = async (question: string, valid: RegExp): Promise<string> => {
    const answer = (await ask(question)).trim();
    return valid.test(answer) ? answer : askUntil(question, valid);
  };
  console.error(`\n${renderFinding(finding)}`);
  const accepted = /^y/i.test(await askUntil('Do you accept it? [y/n] ', /^(y|yes|n|no)$/i));
  const reason = await askUntil(accepted ? 'What did you change in the plan? ' : 'Why not? ', /./);
  return { ...blankAnswer(finding), accepted, reason };
}
