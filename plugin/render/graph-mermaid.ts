import type { Graph, GraphNode } from '../../machines/graph/graph.ts';
import { clip } from '../../runtime/text.ts';
import { cell } from './table.ts';

/** A flowchart, without a code fence. Nodes are numbered, so that no id of the user's is read as syntax. */
export function drawMermaid({ nodes, edges }: Graph, icon?: (id: string) => string): string {
  const keys = new Map(nodes.map(({ id }, index) => [id, `n${index + 1}`]));
  const label = ({ id, name }: GraphNode): string =>
    `${icon ? `${icon(id)} ` : ''}${literal(id)}${name === id ? '' : `<br>${literal(name)}`}`;
  return [
    'flowchart TD',
    ...nodes.map((node) => `  ${keys.get(node.id)}["${label(node)}"]`),
    ...edges.map(
      ({ from, to, type, category }) =>
        `  ${keys.get(from)} ${type === 'hard' ? '-->' : '-.->'}|${type}/${category}| ${keys.get(to)}`,
    ),
  ].join('\n');
}

/**
 * Mermaid reads HTML and Markdown inside a quoted label, so all but plain text becomes an entity. It also takes any line
 * with `direction TB` for a statement, and finds maths (`$$`) and icons (`:fa-`) even in entities, unless they are parted.
 */
function literal(text: string): string {
  return cell(clip(text, 200))
    .replace(/\$(?=\$)|:(?=fa-)/g, '$&\u2060')
    .replace(/[^\p{L}\p{M}\p{N} ,/-]|^[ -]|(?<=direction) /gu, (character) => `#${character.codePointAt(0)};`);
}
