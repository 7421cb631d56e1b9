import { basename } from 'node:path';
import { type AndOr, type PipelineNode, parse, type Statement } from 'unbash';
import type { World } from '../ports/world.ts';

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
  const checked = insertAll(script, [...lineChecks(parsed.commands), ...nodes.flatMap(compoundCheck)]);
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

export function programOf(node: PipelineNode | undefined): string {
  return node?.type === 'Command' ? basename(node.name?.text ?? '') : '';
}

/** It stops at a command's words: a pipe in `$(grep x | wc -l)` is there for its output. */
export function nodesIn(tree: unknown): PipelineNode[] {
  if (typeof tree !== 'object' || tree === null) return [];
  const node = tree as PipelineNode;
  const isLeaf = node.type === 'Command' || node.type === 'TestCommand' || node.type === 'ArithmeticCommand';
  return [node, ...(isLeaf ? [] : Object.values(tree).flatMap(nodesIn))];
}
