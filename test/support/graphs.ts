import { GraphFile, toGraph } from '../../machines/graph/graph-file.ts';

/** A graph from lines such as `a > b > c` (hard edges) and `a ~ d` (soft). Nodes are in order of first mention. */
export function sketch(...lines: string[]) {
  const nodes = new Map();
  const edges = lines.flatMap((line) => {
    const words = line.split(' ');
    for (let at = 0; at < words.length; at += 2) nodes.set(words[at], {});
    return words.flatMap((sign, at) =>
      at % 2 ? { from: words[at - 1], to: words[at + 1], type: sign === '~' ? 'soft' : 'hard' } : [],
    );
  });
  return toGraph(GraphFile.parse({ graph: { nodes, edges } }));
}
