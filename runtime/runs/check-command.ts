import { type AndOr, type PipelineNode, parse, type Statement, type Word } from 'unbash';
import type { World } from '../ports/world.ts';
import { nodesIn, programOf } from './script-nodes.ts';
import { silencedPrograms } from './silenced-programs.ts';

/** They exit 0 whatever they are fed, so a pipe that ends in one says nothing of the command before it. */
const PASS_THROUGH = new Set(['tee', 'tail', 'head', 'cat', 'sort', 'uniq', 'cut', 'tr', 'sed', 'wc', 'less', 'ts']);

/** bash 3.2, which macOS ships, applies `-e` only to simple commands, and so goes on after one of these has failed. */
const COMPOUND_CHECKS = new Set(['TestCommand', 'ArithmeticCommand', 'Subshell']);

/** A simple command with the status of the command before it, so that `-e` sees that status in every shell. */
const REPEAT_STATUS = 'eval "(exit $?)"; ';

type Insertion = { at: number; text: string };

/**
 * The command and environment that run a gate or a proof. It fails where a reader of `script` would say that it has:
 * `-e` alone passes `npm test | tee log`, and `a && b` or `! grep …` on any line but the last.
 */
export function checkCommand(
  { jobs }: World,
  script: string,
  env: NodeJS.ProcessEnv,
): { command: string[]; env: NodeJS.ProcessEnv } {
  const bash = jobs.findProgram('bash', env);
  const parsed = parse(script);
  const nodes = nodesIn(parsed);
  // Not for every pipe: `grep -q` ends the command before it with SIGPIPE, and is itself the check.
  const options = nodes.some(hidesFailure) ? ['-o', 'pipefail', '-ec'] : ['-ec'];
  const lookUps = silencedPrograms(script, parsed).filter(({ text }) => !jobs.findProgram(text, env));
  const checked = insertAll(script, [
    ...(lookUps.length > 0 ? [{ at: 0, text: 'exec 7>&2; ' }] : []),
    ...lineChecks(parsed.commands),
    ...nodes.flatMap(compoundCheck),
    ...lookUps.map(programCheck),
  ]);
  return {
    command: [...(bash ? [bash, '--norc'] : ['/bin/sh']), ...options, checked],
    // Without CI, many test runners wait for changes and never exit.
    env: { ...env, CI: env.CI ?? 'true' },
  };
}

function hidesFailure(node: PipelineNode): boolean {
  const last = node.type === 'Pipeline' && node.commands.length > 1 ? node.commands.at(-1) : undefined;
  return PASS_THROUGH.has(programOf(last));
}

function lineChecks(statements: readonly Statement[]): Insertion[] {
  return statements
    .filter((_, index) => escapesErrexit(statements[index - 1]?.command))
    .map(({ pos }) => ({ at: pos, text: REPEAT_STATUS }));
}

function compoundCheck({ type, pos, end }: PipelineNode): Insertion[] {
  if (!COMPOUND_CHECKS.has(type)) return [];
  return [
    { at: pos, text: '{ ' },
    { at: end, text: `; ${REPEAT_STATUS}}` },
  ];
}

/**
 * Says on the script's own stderr what the shell would have. As an assignment, it runs just when its command does. It
 * keeps `$?`, which the command reads if it is a function.
 */
function programCheck({ pos, text }: Word): Insertion {
  const check = `command -v ${text} || echo sh: ${text}: command not found >&7`;
  // After a plain `s=$?`, bash would forget a `PATH=…` that stands before the command.
  return { at: pos, text: `_=$(for s in $?; do ${check}; exit $s; done) ` };
}

function insertAll(script: string, insertions: Insertion[]): string {
  const sorted = insertions.toSorted((one, other) => one.at - other.at);
  const rest = sorted.map(({ at, text }, index) => text + script.slice(at, sorted[index + 1]?.at));
  return script.slice(0, sorted[0]?.at) + rest.join('');
}

function escapesErrexit(command: PipelineNode | AndOr | undefined): boolean {
  if (command?.type === 'Pipeline') return command.prefixes.some(({ type }) => type === 'Negation');
  // `grep -q TODO notes && exit 1` says for itself when to stop.
  return command?.type === 'AndOr' && !nodesIn(command.commands.at(-1)).some((node) => programOf(node) === 'exit');
}
