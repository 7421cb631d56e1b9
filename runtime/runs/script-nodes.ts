import { basename } from 'node:path';
import type { Command, PipelineNode } from 'unbash';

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
