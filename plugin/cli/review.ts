import { type Command, Option } from 'commander';
import * as z from 'zod';
import { Duration } from '../../machines/duration.ts';
import { AgentName } from '../../machines/graph/graph.ts';
import { Builder } from '../../machines/review/events.ts';
import { parsedBy } from './output.ts';

type Actions = typeof import('./review-actions.ts');

const DEFAULT_TIMEOUT_MS = 900_000;
const AFTER_HELP = `
The usual order: plan, authorize, build, proof, inspect, accept.

Exit codes:
  0  approved, passed or done
  1  REVISE, BLOCKED, a failed check, a proof that failed or does not count, or an incomplete loop
  2  bad input or a refused step
  3  a round with no valid verdict, or a graph or a loop that waits for you

Example:
  lmas review plan`;
const EXAMPLES: Record<keyof Actions, string> = {
  plan: '--agent codex',
  check: '--plan docs/spec.md',
  authorize: '--builder opencode',
  build: '--timeout 1h',
  proof: "--proof 'npm test'",
  inspect: '--agent claude --model opus',
  accept: '--plan docs/spec.md',
  reopen: '--plan docs/spec.md',
  close: '--plan docs/spec.md',
  status: '--json',
};
const Text = z.string().trim().min(1, 'It must not be blank.');
const Timeout = Duration.refine((ms) => ms > 0, 'It must be longer than 0.');

export function register(program: Command): void {
  const review = program
    .command('review')
    .description('have a second agent review a plan, then inspect what was built from it')
    .addHelpText('after', AFTER_HELP);
  const add = (name: keyof Actions, description: string): Command =>
    review
      .command(name)
      .description(description)
      .option('--plan <file>', 'the plan (default: PLAN.md)', parsedBy(Text))
      .option('--json', 'print JSON')
      .addHelpText('after', `\nExample:\n  lmas review ${name} ${EXAMPLES[name]}`)
      .action(async (options) => (await import('./review-actions.ts'))[name](options));
  const addRound = (name: keyof Actions, description: string): Command =>
    add(name, description)
      .addOption(
        new Option(
          '--agent <name>',
          "the other agent (default: the last round's, or the first installed that may)",
        ).choices(AgentName.options),
      )
      .option('--model <name>', "the other agent's model (default: the last round's, or its own)", parsedBy(Text))
      .option('--variant <name>', "the model's variant or effort", parsedBy(Text))
      .option('--feedback <file>', 'the answers to the findings, such as the PLAN.feedback.json that a round leaves')
      .addOption(timeout());

  addRound('plan', "hold the next round of the plan's review").option('--fresh', 'start a new reviewer session');
  add('check', 'exit with 0 only if the latest round approved the plan exactly as it is');
  add('authorize', "record the user's decision to have the plan built")
    .addOption(
      new Option('--builder <name>', 'who builds; claude also stands for building by hand')
        .choices(Builder.options)
        .makeOptionMandatory(),
    )
    .option('--unreviewed-spec', 'build a plan that no round has approved')
    .addOption(proof());
  addRound('build', 'have the builder or the loop build the plan, or fix the build')
    .option('--run-graph <hash>', "the user's go-ahead for the graph that was shown, and for its gate commands")
    .addOption(proof());
  add('proof', "run the commands in the plan's fenced proof block").addOption(proof()).addOption(timeout());
  addRound('inspect', 'have a fresh session of an agent that did not build inspect the diff').addOption(
    new Option('--resume [session]').hideHelp(),
  );
  add('accept', "record the user's approval of the diff").option('--uninspected', 'go without a passed inspection');
  add('reopen', "record the user's decision to lift a block, or to grant one more round");
  add('close', 'end the review without accepting a diff');
  add('status', 'say where the review stands, and the next legal step');

  // A 0.1.0 command that was running during the upgrade passes the agent too.
  review
    .command('work <dir> <run> [agent]', { hidden: true })
    .action(async (dir: string, run: string) => (await import('./review-work.ts')).workOnStep(dir, run));
}

function timeout(): Option {
  return new Option('--timeout <duration>', 'end it after this long')
    .argParser(parsedBy(Timeout))
    .default(DEFAULT_TIMEOUT_MS, '900s');
}

function proof(): Option {
  return new Option('--proof <command>', 'the proof, for a plan that has no proof block').argParser(parsedBy(Text));
}
