import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { ViewData } from '../../answer.ts';
import { workHref } from '../address.ts';
import { capitalized } from '../format.ts';
import { useLive } from '../live.ts';
import { Diff } from '../parts/diff.tsx';
import { Icon } from '../parts/icon.tsx';
import { Facts, Notice, Pending, Prose } from '../parts/layout.tsx';
import { Badge, nodeLook } from '../parts/status.tsx';
import { Duration, usageFacts } from '../parts/time.tsx';
import { Attempt, Part } from './attempt.tsx';
import { type Loop, NodeButtons } from './buttons.tsx';
import { Concerns, Question } from './notices.tsx';

type Node = ViewData<'node'>;
type Props = { loop: Loop; hrefOf(node?: string): string };

/** All that `lmas loop show` gives, and the node's diff. */
export function NodePanel({ loop, node, hrefOf }: Props & { node: string }): JSX.Element {
  const loaded = useLive({ view: 'node', project: loop.heading.project.key, id: loop.heading.id, node });
  const panel = useRef<HTMLElement>(null);
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    const closeOnEscape = ({ key, target }: KeyboardEvent): void => {
      if (key === 'Escape' && !(target as Element).closest('dialog, textarea, input')) location.hash = hrefOf();
    };
    panel.current?.focus({ preventScroll: true });
    addEventListener('keydown', closeOnEscape);
    return (): void => {
      removeEventListener('keydown', closeOnEscape);
      requestAnimationFrame(() => document.activeElement === document.body && opener?.focus());
    };
  }, []);
  const { data } = loaded;
  return (
    <aside class="panel stack" aria-label="Node" ref={panel} tabIndex={-1}>
      <header>
        <div class="page-title">
          {data && <Badge look={nodeLook(data)} />}
          <h2>{data?.name ?? node}</h2>
        </div>
        <a class="button plain" href={hrefOf()}>
          <Icon name="close" label="Close" />
        </a>
      </header>
      {data ? <NodeBody loop={loop} node={data} hrefOf={hrefOf} /> : <Pending {...loaded} />}
    </aside>
  );
}

function NodeBody({ loop, node, hrefOf }: Props & { node: Node }): JSX.Element {
  const { id, status, note, doing, gate, commit, history } = node;
  const project = loop.heading.project.key;
  const isCounting = status === 'WIP' && loop.status !== 'paused' && loop.endedAt === undefined;
  const question = loop.questions.find((each) => each.node === id);
  const needs = loop.edges.filter(({ to }) => to === id);
  return (
    <>
      <Facts
        facts={[
          ['Id', id !== node.name && id],
          ['Attempts', node.attempts],
          ['Time', history.length > 0 && <Duration ms={node.ms} countsFrom={isCounting && node.now} />],
          ...usageFacts(node),
          ['Commit', commit && ('commit' in commit ? commit.commit.slice(0, 10) : `None: ${commit.skipped}`)],
        ]}
      />
      <div class="buttons">
        <NodeButtons
          loop={loop}
          node={node}
          actions={['accept', 'retry', 'skip', ...(node.hasWork ? (['undo'] as const) : [])]}
        />
      </div>
      {question && <Question key={question.text} loop={loop} question={question} hrefOf={hrefOf} />}
      {note && !question && (
        <Notice {...nodeLook(node)} title={status === 'WIP' ? 'Now' : 'Why'}>
          <Prose text={capitalized(note)} />
          {doing && <code>{doing}</code>}
          {node.liveRuns.map((run) => (
            <a key={run} href={workHref(project, run)}>
              Follow the output of {run}
            </a>
          ))}
        </Notice>
      )}
      {node.concerns.length > 0 && (
        <Notice tone="attention" icon="warning" title="Concerns">
          <Concerns concerns={node.concerns} explanation={node.explanation} />
        </Notice>
      )}
      {node.settled.map(({ kind, by, detail }) => (
        <Notice key={kind + detail} tone="quiet" icon="info" title={`${capitalized(by)}: ${kind}`}>
          <Prose text={detail} />
        </Notice>
      ))}
      <Part title="Task">
        <Prose text={node.description || 'It has no description.'} />
        <ul class="bullets">
          {node.constraints.map((rule) => (
            <li key={rule}>
              <Prose text={rule} />
            </li>
          ))}
        </ul>
        {needs.length > 0 && (
          <p class="line muted">
            After
            {needs.map(({ from, type }) => (
              <a key={from} class="tag" href={hrefOf(from)}>
                {type === 'soft' ? `${from} (soft)` : from}
              </a>
            ))}
          </p>
        )}
      </Part>
      <Part title="Your hint" text={node.hint} />
      <Part title="Gate">
        {gate.command !== undefined && <pre class="block">{gate.command}</pre>}
        {gate.dir && <p class="muted">It runs in {gate.dir}.</p>}
        <ul class="bullets">
          {[...gate.filesExist.map((path) => `\`${path}\` exists`), ...gate.checklist].map((item) => (
            <li key={item}>
              <Prose text={item} />
            </li>
          ))}
        </ul>
        {node.whyUnchecked && <p class="muted">It was not checked on the final tree: {node.whyUnchecked}.</p>}
      </Part>
      {node.hasWork && (
        <Part title="Changes">
          {node.worktree && <p class="muted">They are in a worktree, and have not reached your files.</p>}
          <Diff
            query={{ view: 'diff', project, id: loop.heading.id, node: id }}
            version={[status, doing, history.at(-1)?.updatedAt]}
          />
        </Part>
      )}
      {history.length > 0 && (
        <Part title="Attempts">
          {history.map((attempt, index) => (
            <Attempt key={attempt.startedAt} node={node} index={index} project={project} />
          ))}
        </Part>
      )}
    </>
  );
}
