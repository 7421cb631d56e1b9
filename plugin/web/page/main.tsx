import { type JSX, render } from 'preact';
import { useEffect, useErrorBoundary, useRef } from 'preact/hooks';
import type { ViewData } from '../answer.ts';
import { type Address, href, useAddress } from './address.ts';
import type { Loaded } from './api.ts';
import { EventsPage } from './events.tsx';
import { type Connection, useConnection, useLive } from './live.ts';
import { LoopPage } from './loop/page.tsx';
import { OverviewPage, ProjectPage } from './overview.tsx';
import { Toasts } from './parts/actions.tsx';
import { Icon, MOON } from './parts/icon.tsx';
import { Failure, Notice } from './parts/layout.tsx';
import { ReviewPage } from './review.tsx';
import { RunPage } from './run.tsx';

type Work = Loaded<ViewData<'work'>>;

const PAGES = { loop: LoopPage, run: RunPage, review: ReviewPage };

function App(): JSX.Element {
  const address = useAddress();
  const work = useLive({ view: 'work' });
  const connection = useConnection();
  const waiting = work.data?.waiting.length ?? 0;
  const project = work.data?.projects.find(({ key }) => key === address.project);
  const { kind, id, tab } = address;
  const page = href({ project: address.project, kind, id, tab });
  const main = useRef<HTMLElement>(null);

  useEffect(() => {
    const place = [id && kind, project?.name, 'lmas'].filter(Boolean).join(' · ');
    document.title = `${waiting > 0 ? `(${waiting}) Waiting · ` : ''}${connection === 'live' ? '' : 'Offline · '}${place}`;
    document.querySelector('link[rel=icon]')?.setAttribute('href', favicon(waiting > 0));
  }, [waiting, connection, project?.name, kind, id]);

  useEffect(() => {
    scrollTo(0, 0);
    // The link that had the focus is gone, and the keyboard would start again from the top bar.
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [page]);

  return (
    <>
      <header class="top">
        <nav aria-label="Breadcrumb">
          <a class="brand" href={href({})}>
            <Icon name="moon" />
            lmas
          </a>
          {project && <a href={href({ project: project.key })}>{project.name}</a>}
          {id && <span class="mono">{id}</span>}
        </nav>
        {waiting > 0 && (
          <a class="badge is-attention" href={href({})}>
            <Icon name="question" />
            {waiting} waiting
          </a>
        )}
        <span class={`connection ${connection}`}>{connection === 'live' ? 'Live' : 'Offline'}</span>
      </header>
      <ConnectionNotice connection={connection} />
      <main ref={main} tabIndex={-1}>
        <Page key={page} address={address} work={work} />
      </main>
      <Toasts />
    </>
  );
}

function Page({ address, work }: { address: Address; work: Work }): JSX.Element {
  const [error] = useErrorBoundary();
  const { project, kind, id, tab } = address;
  if (error) return <Failure text={`${error}. \`lmas log\` shows the same in a terminal.`} />;
  if (project === undefined) return <OverviewPage work={work} />;
  if (kind === undefined || id === undefined) return <ProjectPage {...address} project={project} />;
  const Chosen = tab === 'events' ? EventsPage : PAGES[kind];
  return <Chosen {...address} project={project} kind={kind} id={id} />;
}

function ConnectionNotice({ connection }: { connection: Connection }): JSX.Element {
  return (
    <div class="connection-notice" role="alert">
      {connection === 'lost' && (
        <Notice tone="bad" icon="offline" title="The connection to lmas ui is lost">
          What you see may be out of date. Trying again…
        </Notice>
      )}
      {connection === 'expired' && (
        <Notice tone="bad" icon="offline" title="lmas ui has been restarted">
          Open the new address that it printed, and this tab goes on from here.
        </Notice>
      )}
    </div>
  );
}

function favicon(isWaiting: boolean): string {
  const dot = isWaiting ? '<circle cx="12" cy="4" r="4" fill="#f59e0b"/>' : '';
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path d="${MOON}" fill="#6d72f0"/>${dot}</svg>`;
  return `data:image/svg+xml,${encodeURIComponent(svg)}`;
}

render(<App />, document.body.appendChild(document.createElement('div')));
