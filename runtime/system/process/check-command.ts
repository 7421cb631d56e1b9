import { basename } from 'node:path';
import { type AndOr, type PipelineNode, parse, type Statement } from 'unbash';
import { findOnPath } from './exec.ts';

/** They exit 0 whatever they are fed, so a pipe that ends in one says nothing of the command before it. */
const PASS_THROUGH = new Set(['tee', 'tail', 'head', 'cat', 'sort', 'uniq', 'cut', 'tr', 'sed', 'wc', 'less', 'ts']);

/**
 * The command that runs a gate or a proof, and fails where a reader of `script` would say that it has.
 * `-e` alone passes `npm test | tee log`, and `a && b` or `! grep …` on any line but the last.
 */
export function checkCommand(script: string, env: NodeJS.ProcessEnv): string[] {
  const bash = findOnPath('bash', env);
  const parsed = parse(script);
  // Not for every pipe: `grep -q` ends the command before it with SIGPIPE, and is itself the check.
  const options = contains(parsed, hidesFailure) ? ['-o', 'pipefail', '-ec'] : ['-ec'];
  return [...(bash ? [bash, '--norc'] : ['/bin/sh']), ...options, checkEveryLine(script, parsed.commands)];
}

function hidesFailure(node: PipelineNode): boolean {
  const last = node.type === 'Pipeline' && node.commands.length > 1 ? node.commands.at(-1) : undefined;
  return PASS_THROUGH.has(programOf(last));
}

function checkEveryLine(script: string, statements: readonly Statement[]): string {
  const starts = statements.filter((_, index) => escapesErrexit(statements[index - 1]?.command)).map(({ pos }) => pos);
  return [0, ...starts].map((start, index) => script.slice(start, starts[index])).join('(exit $?); ');
}

function escapesErrexit(command: PipelineNode | AndOr | undefined): boolean {
  if (command?.type === 'Pipeline') return command.prefixes.some(({ type }) => type === 'Negation');
  // `grep -q TODO notes && exit 1` says for itself when to stop.
  return command?.type === 'AndOr' && !contains(command.commands.at(-1), (node) => programOf(node) === 'exit');
}

function programOf(node: PipelineNode | undefined): string {
  return node?.type === 'Command' ? basename(node.name?.text ?? '') : '';
}

/** It stops at a command's words: a pipe in `$(grep x | wc -l)` is there for its output. */
function contains(tree: unknown, isWanted: (node: PipelineNode) => boolean): boolean {
  if (typeof tree !== 'object' || tree === null) return false;
  const node = tree as PipelineNode;
  return isWanted(node) || (node.type !== 'Command' && Object.values(tree).some((child) => contains(child, isWanted)));
}
