import { expect, test } from 'vitest';
import { drawMermaid } from '../../../plugin/render/graph-mermaid.ts';
import { sketch } from '../../support/graphs.ts';

test('hard edges are solid and soft ones dotted, and an id is never a keyword', () => {
  expect(drawMermaid(sketch('set-up > end ~ 数据'), (id) => (id === 'set-up' ? '✅' : '⬜'))).toBe(`flowchart TD
  n1["✅ set-up"]
  n2["⬜ end"]
  n3["⬜ 数据"]
  n1 -->|hard/sequence| n2
  n2 -.->|soft/sequence| n3`);
});

test.each([
  ['"]\nclick n1 x', '#34;#93; click n1 x'],
  ['<img src=x>', '#60;img src#61;x#62;'],
  ['```%%{init}', '#96;#96;#96;#37;#37;#123;init#125;'],
  ['- *a* #35;', '#45; #42;a#42; #35;35#59;'],
  ['$$ fa:fa-x', '#36;#8288;#36; fa#58;#8288;fa-x'],
  ['Set direction LR', 'Set direction#32;LR'],
  ['\u001b[31mred', 'red'],
])('the name %j stays text', (name, label) => {
  const graph = sketch('a');
  graph.nodes[0].name = name;
  expect(drawMermaid(graph)).toBe(`flowchart TD\n  n1["a<br>${label}"]`);
});
