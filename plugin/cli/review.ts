import { type Command, Option } from 'commander';
import * as z from 'zod';
import { Duration } from '../../machines/duration.ts';
import { Builder } from '../../machines/review/events.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { parsedBy } from './output.ts';

type Actions = typeof import('./review-actions.ts');

const DEFAULT_TIMEOUT_MS = 900_000;
const AFTER_HELP = `
The usual order: plan, authorize, build, proof, inspect, accept.

Exit codes:
  0  approved, passed or done
  1  REVISE, BLOCKED, a failed check or proof, or an incomplete loop
  2  bad input or a refused step
  3  a round with no valid verdict, or a graph or a loop that waits for you`;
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
      .action(async (options) => (await import('./review-actions.ts'))[name](options));
  const addRound = (name: keyof Actions, description: string): Command =>
    add(name, description)
      .option(
        '--model <provider/model>',
        "the other agent's model (default: the last round's, or its own)",
        parsedBy(Text),
      )
      .option('--variant <name>', "the model's variant or effort", parsedBy(Text))
      .option('--feedback <file>', 'a JSON list of {"id", "accepted", "reason"} that answers every finding')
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
  addRound('build', 'have OpenCode or the loop build the plan, or fix the build')
    .option('--run-graph <hash>', "the user's go-ahead for the graph that was shown, and for its gate commands")
    .addOption(proof());
  add('proof', "run the commands in the plan's fenced proof block").addOption(proof()).addOption(timeout());
  addRound('inspect', 'have a fresh session of the agent that did not build inspect the diff').addOption(
    new Option('--resume [session]').hideHelp(),
  );
  add('accept', "record the user's approval of the diff").option('--uninspected', 'go without a passed inspection');
  add('reopen', "record the user's decision to lift a block, or to grant one more round");
  add('close', 'end the review without accepting a diff');
  add('status', 'say where the review stands, and the next legal step');

  review
    .command('work <dir> <run> [agent]', { hidden: true })
    .action(async (dir: string, run: string, agent?: string) => {
      if (agent === 'opencode') {
        // OpenCode starts to tell its version while the rest loads. The turn reports a failure.
        const [{ findOpenCodeOnce }] = await Promise.all([import('../hosts/opencode/shared/find.ts'), import('execa')]);
        findOpenCodeOnce().catch(() => {});
      }
      const [{ work }, { AGENTS }] = await Promise.all([
        import('../../runtime/reviews/work.ts'),
        import('../hosts/review-agents.ts'),
      ]);
      // The agent is interrupted along with us. Staying lets it end its turn, and keeps what is known of that turn.
      process.on('SIGINT', () => {});
      await work(dir, run, AGENTS);
    });
  review.command('search <root> <state>', { hidden: true }).action(async (root: string, stateDir: string) => {
    await (await import('../hosts/opencode/shared/search-server.ts')).serveSearch({ root, stateDir, world: realWorld });
  });
}

function timeout(): Option {
  return new Option('--timeout <duration>', 'end it after this long')
    .argParser(parsedBy(Timeout))
    .default(DEFAULT_TIMEOUT_MS, '900s');
}

function proof(): Option {
  return new Option('--proof <command>', 'the proof, for a plan that has no proof block').argParser(parsedBy(Text));
}
