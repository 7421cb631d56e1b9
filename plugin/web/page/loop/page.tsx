import type { JSX } from 'preact';
import { href, type LogAddress } from '../address.ts';
import { useLive } from '../live.ts';
import { Card, LogHeader, Pending } from '../parts/layout.tsx';
import { lookOf } from '../parts/status.tsx';
import { Ago, Span, usageFacts } from '../parts/time.tsx';
import { LoopButtons } from './buttons.tsx';
import { Graph } from './graph.tsx';
import { NodePanel } from './node.tsx';
import { LoopNotices } from './notices.tsx';
import { Timeline } from './timeline.tsx';

export function LoopPage({ project, kind, id, node }: LogAddress): JSX.Element {
  const loaded = useLive({ view: 'loop', project, id });
  const loop = loaded.data;
  if (!loop) return <Pending {...loaded} />;
  const { nodes, startedAt } = loop;
  const [done, skipped] = ['DONE', 'SKIP'].map((wanted) => nodes.filter(({ status }) => status === wanted).length);
  const hrefOf = (chosen?: string): string => href({ project, kind, id, node: chosen });
  return (
    <div class={node === undefined ? 'loop' : 'loop has-panel'}>
      <div class="stack">
        <LogHeader
          heading={loop.heading}
          title={loop.goal || loop.file}
          look={lookOf(loop.status)}
          facts={[
            ['Nodes', `${done} of ${nodes.length} done${skipped ? `, ${skipped} skipped` : ''}`],
            ['Started', <Ago at={startedAt} />],
            ['Duration', <Span from={startedAt} to={loop.endedAt} />],
            ...usageFacts(loop),
            ['Graph', loop.file],
            ['Branch', loop.branch],
          ]}
        >
          <LoopButtons loop={loop} />
        </LogHeader>
        <LoopNotices loop={loop} hrefOf={hrefOf} />
        <Card title="Graph">
          <Graph nodes={nodes} edges={loop.edges} selected={node} hrefOf={hrefOf} />
        </Card>
        <Timeline loop={loop} selected={node} hrefOf={hrefOf} />
      </div>
      {node !== undefined && <NodePanel key={node} loop={loop} node={node} hrefOf={hrefOf} />}
    </div>
  );
}
