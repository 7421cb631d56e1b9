import type { ProofResult } from '../../machines/review/events.ts';
import { authorization, type ReviewHistory, sinceAuthorization } from '../../machines/review/history.ts';
import { lostSetup, proofCommands } from '../../machines/review/proof-block.ts';
import { LmasError } from '../errors.ts';
import type { Document } from '../system/input.ts';
import { checkCommand } from '../system/process/check-command.ts';
import { artifacts } from './artifacts.ts';
import { capture } from './capture.ts';

/** The plan's own proof, else the one that the user authorized, else the one given now or last time. */
export function chooseProof(history: ReviewHistory, plan: Document, given: string | undefined): string[] {
  const planned = plannedProof(plan, given);
  if (planned.length > 0) return planned;
  const authorized = authorization(history)?.proof;
  if (authorized && given && given !== authorized) {
    throw new LmasError(`The user authorized \`${authorized}\` as the proof.`, 'Leave --proof out.');
  }
  const command = authorized ?? given;
  const earlier = sinceAuthorization(history).findLast((entry) => entry.kind === 'proof' || entry.kind === 'build');
  const commands = command ? [command] : earlier?.start.commands;
  if (commands) return commands;
  throw new LmasError(
    'The plan has no fenced `proof` block with a command in it.',
    'Name the command with --proof CMD.',
  );
}

/** Refuses a block that would not do what it seems to, and a given command in place of what the approval covers. */
export function plannedProof(plan: Document, given?: string): string[] {
  const commands = proofCommands(plan.text);
  const setup = lostSetup(commands);
  if (setup) {
    throw new LmasError(
      `In the plan's proof block, \`${setup}\` would not reach the next line: each line has a shell of its own.`,
      'Join it with && to every command that needs it.',
    );
  }
  if (commands.length === 0 || given === undefined) return commands;
  throw new LmasError('The plan has its own `proof` block, which --proof cannot replace.', 'Leave --proof out.');
}

/** Runs every command, each in a shell of its own at the top of the repository. */
export async function runProof(root: string, dir: string, commands: string[]): Promise<ProofResult[]> {
  const { stdout, stderr } = artifacts(dir);
  const { env } = process;
  const results: ProofResult[] = [];
  for (const command of commands) {
    const startedAt = Date.now();
    const exitCode = await capture(checkCommand(command, env), { cwd: root, env, stdout, stderr });
    results.push({ command, exitCode, ms: Date.now() - startedAt });
  }
  return results;
}
