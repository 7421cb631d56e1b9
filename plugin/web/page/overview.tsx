import type { JSX } from 'preact';
import type { OverviewRow } from '../../render/overview-rows.ts';
import { dollars } from '../../render/usage.ts';
import type { ViewData } from '../answer.ts';
import { type Address, href } from './address.ts';
import type { Loaded } from './api.ts';
import { capitalized, plural } from './format.ts';
import { useLive } from './live.ts';
import { Icon } from './parts/icon.tsx';
import { Card, Command, Empty, Notice, Pending, Prose } from './parts/layout.tsx';
import { lookOf } from './parts/status.tsx';
import { Ago, Duration } from './parts/time.tsx';

type Row = OverviewRow & { isArchived?: boolean };

const SECTIONS = [
  ['waiting', 'Waiting for you', 'Nothing needs you.'],
  ['running', 'Running', 'Nothing is running.'],
  ['ended', 'Ended', 'Nothing has ended yet.'],
] as const;
const SHARES = { DONE: 'good', FAIL: 'bad', WIP: 'busy', SKIP: 'quiet' } as const;
const KINDS = [undefined, 'loop', 'review', 'run'] as const;

export function OverviewPage({ work }: { work: Loaded<ViewData<'work'>> }): JSX.Element {
  const { data } = work;
  if (!data) return <Pending {...work} />;
  if (data.projects.length === 0) return <NothingYet />;
  return (
    <>
      <header class="page-head">
        <h1>Overview</h1>
      </header>
      {data.problems.map((problem) => (
        <Notice key={problem} tone="bad" icon="warning" title="A project is left out">
          {problem}
        </Notice>
      ))}
      <div class="columns">
        <div class="stack">
          {SECTIONS.map(([phase, title, none]) => (
            <Card key={phase} title={title} tools={phase !== 'ended' && <span class="tag">{data[phase].length}</span>}>
              {data[phase].length > 0 ? <Rows rows={data[phase]} now={data.now} /> : <p class="none">{none}</p>}
            </Card>
          ))}
        </div>
        <Card title="Projects">
          <ul class="rows">
            {data.projects.map(({ key, name, root }) => (
              <li key={key}>
                <a class="row project" href={href({ project: key })}>
                  <Icon name="folder" tone="quiet" />
                  <strong>{name}</strong>
                  <span class="row-detail">{root}</span>
                </a>
              </li>
            ))}
          </ul>
        </Card>
      </div>
    </>
  );
}

/** All of one project's logs, with the gates of its loops and what was archived. */
export function ProjectPage({ project, kind, at }: Address & { project: string }): JSX.Element {
  const logs = useLive({ view: 'logs', project, kind, at });
  if (!logs.data) return <Pending {...logs} />;
  const { rows, total, page, pages, now } = logs.data;
  const pager = pages > 1 && (
    <nav class="buttons" aria-label="Pages">
      <span class="muted">
        Page {page + 1} of {pages}
      </span>
      {page > 0 && <a href={href({ project, kind, at: page - 1 })}>Newer</a>}
      {page < pages - 1 && <a href={href({ project, kind, at: page + 1 })}>Older</a>}
    </nav>
  );
  return (
    <>
      <header class="page-head">
        <div>
          <h1>{logs.data.project.name}</h1>
          <p class="muted mono">{logs.data.project.root}</p>
        </div>
      </header>
      <nav class="tabs" aria-label="Kinds">
        {KINDS.map((each) => (
          <a key={each} href={href({ project, kind: each })} aria-current={each === kind && 'page'}>
            {each ? `${capitalized(each)}s` : 'All'}
          </a>
        ))}
      </nav>
      <Card title={plural(total, kind ?? 'log')} tools={pager}>
        {total > 0 ? <Rows rows={rows} now={now} isOneProject /> : <p class="none">This project has none yet.</p>}
      </Card>
    </>
  );
}

function Rows({ rows, now, isOneProject }: { rows: Row[]; now: number; isOneProject?: boolean }): JSX.Element {
  return (
    <ul class="rows">
      {rows.map((row) => (
        <li key={`${row.project?.key} ${row.id}`}>
          <WorkRow row={row} now={now} showsProject={!isOneProject} />
        </li>
      ))}
    </ul>
  );
}

function WorkRow({ row, now, showsProject }: { row: Row; now: number; showsProject: boolean }): JSX.Element {
  const { project, kind, id, phase, ms, endedAt, cost = 0, detail, partOf } = row;
  const look = lookOf(row.status, phase);
  const title = row.goal ?? (kind === 'review' ? capitalized(row.title) : row.title);
  const isCopy = detail?.startsWith('lmas does not act on it') && phase === 'ended';
  const tab = row.title === '' ? 'events' : undefined;
  const what = partOf ? `run of a ${partOf.slice(0, partOf.indexOf('_'))}` : kind;
  return (
    <a class="row" href={href({ project: project?.key, kind, id, tab })}>
      {phase === 'waiting' && look.tone !== 'bad' ? (
        <Icon name={look.tone === 'attention' ? look.icon : 'question'} tone="attention" />
      ) : (
        <Icon name={look.icon} tone={look.tone} />
      )}
      <strong class={kind === 'run' ? 'mono' : undefined}>{title || id}</strong>
      <span class="row-detail">
        <b class={`is-${look.tone}`}>{look.label}</b>
        {' · '}
        {showsProject ? `${what} in ${project?.name}` : what}
        {isCopy ? ` · ${row.isArchived ? 'archived' : 'read-only'}` : detail && <Prose text={` · ${detail}`} />}
      </span>
      <span class="row-figures">
        <span>{row.nodes && <Progress nodes={row.nodes} />}</span>
        <span>{cost > 0 && dollars({ tokens: 0, cost })}</span>
        <span>
          {ms !== undefined && <Duration ms={ms} countsFrom={endedAt === undefined && phase !== 'ended' && now} />}
          {endedAt !== undefined && <Ago at={endedAt} />}
        </span>
      </span>
    </a>
  );
}

function Progress({ nodes }: { nodes: NonNullable<Row['nodes']> }): JSX.Element {
  const total = Object.values(nodes).reduce((sum, count) => sum + count, 0);
  return (
    <>
      {nodes.DONE ?? 0} of {total} done
      <span class="progress">
        {Object.entries(SHARES).map(([status, tone]) => (
          <i
            key={status}
            class={`is-${tone}`}
            style={{ width: `${(100 * (nodes[status as keyof typeof SHARES] ?? 0)) / total}%` }}
          />
        ))}
      </span>
      {nodes.SKIP && <small>{nodes.SKIP} skipped</small>}
    </>
  );
}

function NothingYet(): JSX.Element {
  return (
    <Empty icon="moon" title="Nothing has run yet">
      <p>Start a long command or a loop in any project, and it appears here.</p>
      <Command text="lmas start -- npm test" />
      <Command text="lmas loop run graph.yaml" />
    </Empty>
  );
}
