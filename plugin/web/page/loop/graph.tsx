import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { NodeView } from '../../../../machines/loop/view.ts';
import { formatDuration } from '../../../../runtime/time.ts';
import type { GraphData } from '../../views/loop.ts';
import { capitalized, plural } from '../format.ts';
import { Icon } from '../parts/icon.tsx';
import { SCROLLS } from '../parts/layout.tsx';
import { nodeLook } from '../parts/status.tsx';
import { BOX, layOutGraph } from './layout.ts';
import { ZoomButtons } from './zoom.tsx';

type Props = GraphData & { selected?: string; hrefOf?(node: string): string };

/** Below this the text cannot be read, so a graph that does not fit scrolls. */
const SMALLEST_FIT = 0.72;
/** A larger graph draws only the boxes near what is in view. */
const MOST_DRAWN = 150;
const DRAWN_AROUND = 1200;

export function Graph({ nodes, edges, selected, hrefOf }: Props): JSX.Element {
  const ids = nodes.map(({ id }) => id);
  const layout = useMemo(() => layOutGraph(ids, edges), [JSON.stringify([ids, edges])]);
  const box = useRef<HTMLDivElement>(null);
  const [zoom, setZoom] = useState(1);
  const [view, setView] = useState({ x: 0, y: 0, width: 0 });
  const look = (): void => {
    const { scrollLeft = 0, scrollTop = 0, clientWidth = 0 } = box.current ?? {};
    const step = (value: number): number => Math.round(value / 200) * 200;
    const next = { x: step(scrollLeft), y: step(scrollTop), width: clientWidth };
    setView((before) => (JSON.stringify(before) === JSON.stringify(next) ? before : next));
  };
  const scale = zoom * Math.max(SMALLEST_FIT, Math.min(1, view.width / layout.width));

  useLayoutEffect(() => {
    const observer = new ResizeObserver(look);
    if (box.current) observer.observe(box.current);
    look();
    return (): void => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    const corner = layout.corners.get(selected ?? mostUrgent(nodes) ?? '');
    if (!corner || !box.current) return;
    const { clientWidth, clientHeight } = box.current;
    const [x, y] = [(corner.x + BOX.width / 2) * scale, (corner.y + BOX.height / 2) * scale];
    box.current.scrollTo(x - clientWidth / 2, y - clientHeight / 2);
  }, [layout, selected, scale]);

  const isNear = ({ id }: NodeView): boolean => {
    const { x = 0, y = 0 } = layout.corners.get(id) ?? {};
    const [right, down] = [x * scale - view.x, y * scale - view.y];
    return right > -DRAWN_AROUND && right < view.width + DRAWN_AROUND && Math.abs(down) < DRAWN_AROUND;
  };
  const { width, height, corners, paths } = layout;
  return (
    <div class="graph">
      <div class="graph-view" ref={box} onScroll={look} {...SCROLLS}>
        <div class="graph-size" style={{ width: `${width * scale}px`, height: `${height * scale}px` }}>
          <div class="graph-plane" style={{ scale: String(scale) }}>
            <svg width={width} height={height} aria-hidden="true">
              {[...paths].map(([type, path]) => (
                <path key={type} class={type} d={path} />
              ))}
            </svg>
            {(nodes.length > MOST_DRAWN ? nodes.filter(isNear) : nodes).map((node) => (
              <NodeBox
                key={node.id}
                node={node}
                corner={corners.get(node.id)}
                href={hrefOf?.(node.id)}
                isSelected={node.id === selected}
              />
            ))}
          </div>
        </div>
      </div>
      <ZoomButtons of="graph" zoom={zoom} step={1.3} range={[0.2, 2]} onZoom={setZoom} />
    </div>
  );
}

function NodeBox(props: {
  node: NodeView;
  corner?: { x: number; y: number };
  href?: string;
  isSelected: boolean;
}): JSX.Element {
  const { node, corner } = props;
  const look = nodeLook(node);
  const line = lineOf(node, look.label);
  return (
    <a
      class={`node is-${look.tone} ${node.status}`}
      href={props.href}
      aria-current={props.isSelected}
      title={`${node.name}\n${line}`}
      style={{ left: `${corner?.x}px`, top: `${corner?.y}px`, width: `${BOX.width}px`, height: `${BOX.height}px` }}
    >
      <Icon name={look.icon} />
      <strong>{node.name}</strong>
      <small>{line}</small>
    </a>
  );
}

/** A node's state, with what matters most about it. */
function lineOf({ status, concerns, attempts, ms, doing, note }: NodeView, label: string): string {
  if (status === 'NEW' || status === 'SKIP') return label;
  if (status === 'WIP') return label === 'In progress' ? (doing ?? capitalized(note ?? label)) : label;
  const kinds = concerns.map(({ kind }) => kind).join(', ');
  const effort = attempts > 1 ? plural(attempts, 'attempt') : formatDuration(ms);
  return `${status === 'DONE' ? 'Done' : label} · ${kinds || effort}`;
}

function mostUrgent(nodes: NodeView[]): string | undefined {
  const isTroubled = ({ status, concerns }: NodeView): boolean => status === 'FAIL' || concerns.length > 0;
  const isAtWork = ({ status }: NodeView): boolean => status === 'WIP';
  return (nodes.find(isAtWork) ?? nodes.find(isTroubled) ?? nodes.find(({ status }) => status !== 'SKIP'))?.id;
}
