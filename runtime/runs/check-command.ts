import { basename } from 'node:path';
import {
  type AndOr,
  type Command,
  type CompoundList,
  type PipelineNode,
  parse,
  type Statement,
  type Word,
} from 'unbash';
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

/** The programs of which a redirection would hide that they are missing, as in `! rg TODO 2>/dev/null`. */
function silencedPrograms(script: string, parsed: object): Word[] {
  const nodes = allNodesIn(parsed);
  const exempt = new Set([
    ...nodes.flatMap((node) => beforeFallback(node, /^(echo|printf)$/)),
    // Within `$(…)`, `|| true` only keeps a search that finds nothing from ending the script.
    ...nodesIn(parsed).flatMap((node) => beforeFallback(node, /^(true|:|)$/)),
    ...nodes.flatMap(probesOf),
    ...nodes.flatMap(timed),
  ]);
  const silenced = new Set(nodes.filter(redirectsErrors).flatMap(nodesIn));
  return [...silenced]
    .flatMap((node) => (node.type === 'Command' && node.name && !exempt.has(node) ? node.name : []))
    .filter(({ text, pos }) => /^[\w./][\w./+-]+$/.test(text) && script.startsWith(text, pos));
}

function redirectsErrors(node: PipelineNode): boolean {
  if (node.type === 'Pipeline') return node.operators.includes('|&');
  if (node.type !== 'Command' && node.type !== 'Redirected') return false;
  return node.redirects.some(
    ({ operator, descriptor }) =>
      operator.startsWith('&>') || (descriptor?.type === 'FileDescriptor' && descriptor.value === 2),
  );
}

/** The commands that may fail at no cost, as in `nproc || echo 4` or `lsof -ti:80 | xargs kill || true`. */
function beforeFallback(node: PipelineNode | AndOr, fallback: RegExp): PipelineNode[] {
  if (node.type !== 'AndOr' || node.operators.at(-1) !== '||' || nodesIn(node).some(failsOutright)) return [];
  const last = node.commands.at(-1);
  return last?.type === 'Command' && fallback.test(programOf(last)) ? allNodesIn(node) : [];
}

/** The conditions that only choose a way to go on, as in `if docker info &>/dev/null`. */
function probesOf(node: PipelineNode): PipelineNode[] {
  if (node.type !== 'If') return [];
  const fails = (body: CompoundList | undefined): boolean =>
    (body?.commands ?? []).some(
      ({ command }) =>
        !(command.type === 'AndOr' && command.operators.includes('||')) && nodesIn(command).some(failsOutright),
    );
  return [node, ...node.elif].flatMap(({ clause, then }, index) =>
    fails(then) || (index === node.elif.length && fails(node.else)) ? [] : allNodesIn(clause),
  );
}

function failsOutright(node: PipelineNode): boolean {
  return exitsWithFailure(node) || programOf(node) === 'false';
}

/** In sh `time` is a program, which would take an assignment for its command. */
function timed(node: PipelineNode): PipelineNode[] {
  return node.type === 'Pipeline' && node.prefixes.some(({ type }) => type === 'Time') ? node.commands.slice(0, 1) : [];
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

/** With those inside `$(…)`. The parser fills in a word's parts only when they are read, as they are for JSON. */
export function allNodesIn(script: object): PipelineNode[] {
  const nodes: PipelineNode[] = [];
  JSON.stringify(script, function (this: Record<string, PipelineNode | undefined>, key, value) {
    if (this[key]?.type) nodes.push(this[key]);
    return value;
  });
  return nodes;
}

export function argumentsOf({ args }: Command): string[] {
  return args.flatMap((word) => (word.type === 'Word' ? word.value : []));
}

export function exitsWithFailure(node: PipelineNode): boolean {
  return node.type === 'Command' && programOf(node) === 'exit' && argumentsOf(node)[0] !== '0';
}
