import type { AndOr, CompoundList, PipelineNode, Word } from 'unbash';
import { allNodesIn, exitsWithFailure, nodesIn, programOf } from './script-nodes.ts';

/** The programs of which a redirection would hide that they are missing, as in `! rg TODO 2>/dev/null`. */
export function silencedPrograms(script: string, parsed: object): Word[] {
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
