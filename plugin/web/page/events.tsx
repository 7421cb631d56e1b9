import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { EventRow } from '../views/events.ts';
import { href, type LogAddress } from './address.ts';
import { useFetched } from './api.ts';
import { capitalized, dateAndTime, plural, timeOfDay } from './format.ts';
import { useLive } from './live.ts';
import { Graph } from './loop/graph.tsx';
import { Icon } from './parts/icon.tsx';
import { Card, Empty, Facts, LogHeader, Notice, Pending, Prose, SCROLLS } from './parts/layout.tsx';
import { lookOf } from './parts/status.tsx';
import { Chain } from './review.tsx';

/** As the server's pages. Moving within one asks for no new list. */
const PAGE = 100;

/** Every event of a log, and the state as of any of them. With no `at`, it follows the last. */
export function EventsPage(address: LogAddress): JSX.Element {
  const { project, kind, id, at } = address;
  const loaded = useLive({ view: 'events', project, id, at: at === undefined ? undefined : at - (at % PAGE) });
  if (!loaded.data) return <Pending {...loaded} />;
  const { heading, row, events, total, torn } = loaded.data;
  const seq = Math.min(at ?? total, total - 1);
  const title = row.goal ?? (kind === 'review' ? capitalized(row.title) : row.title);
  const hrefOf = (wanted: number): string => href({ ...address, at: Math.max(0, Math.min(wanted, total - 1)) });
  return (
    <>
      <LogHeader
        heading={heading}
        title={<span class={kind === 'run' ? 'mono' : undefined}>{title || id}</span>}
        look={lookOf(row.status, row.phase)}
        tab="events"
        facts={[
          ['Events', total],
          ['Owed now', !heading.readOnly && capitalized(row.owed ?? 'nothing')],
        ]}
      />
      {torn > 0 && (
        <Notice tone="quiet" icon="info" title={`Skipped: ${plural(torn, 'torn record')}`}>
          Its writer did not finish it, and so never acted on it.
        </Notice>
      )}
      {total === 0 ? (
        <Empty icon="warning" title="No event can be read" />
      ) : (
        <>
          <Slider seq={seq} total={total} hrefOf={hrefOf} />
          <Moment {...address} seq={seq}>
            <EventList events={events} seq={seq} total={total} hrefOf={hrefOf} />
          </Moment>
        </>
      )}
    </>
  );
}

type Position = { seq: number; total: number; hrefOf(seq: number): string };

function Slider({ seq, total, hrefOf }: Position): JSX.Element {
  // Replaced, so that the Back button leaves the log and does not retrace every step.
  const go = (wanted: number): void => location.replace(hrefOf(wanted));
  return (
    <div class="slider">
      <button type="button" onClick={() => go(seq - 1)}>
        <Icon name="left" label="Previous event" />
      </button>
      <input
        type="range"
        aria-label="Event"
        min={0}
        max={total - 1}
        value={seq}
        onInput={({ currentTarget }) => go(currentTarget.valueAsNumber)}
      />
      <button type="button" onClick={() => go(seq + 1)}>
        <Icon name="right" label="Next event" />
      </button>
      <span class="muted">
        {seq} / {total - 1}
      </span>
    </div>
  );
}

function Moment({ project, id, seq, children }: LogAddress & { seq: number; children: JSX.Element }): JSX.Element {
  const { data, error } = useFetched({ view: 'moment', project, id, at: seq });
  const event = data?.event;
  return (
    <>
      <Card title={`As of event ${event?.seq ?? seq}: ${data?.state ?? '…'}`}>
        {data?.graph && <Graph {...data.graph} />}
        {data?.chain && <Chain chain={data.chain} />}
        {error && (
          <p class="none">
            <Prose text={error} />
          </p>
        )}
      </Card>
      <div class="columns halves">
        {children}
        <Card title="Record">
          {event && (
            <div class="card-body stack tight">
              <Facts
                facts={[
                  ['Event', event.type],
                  ['Time', dateAndTime(event.at)],
                  ['Written by', event.by],
                ]}
              />
              <pre class="block record" {...SCROLLS}>
                {JSON.stringify(data.record, null, 2)}
              </pre>
            </div>
          )}
        </Card>
      </div>
    </>
  );
}

function EventList({ events, seq, total, hrefOf }: Position & { events: EventRow[] }): JSX.Element {
  const list = useRef<HTMLOListElement>(null);
  useEffect(() => {
    const box = list.current;
    const row = box?.querySelector<HTMLElement>('[aria-current=true]');
    if (!box || !row) return;
    const top = row.offsetTop - box.scrollTop;
    // `scrollIntoView` would also move the page, away from the slider.
    if (top < 0 || top + row.offsetHeight > box.clientHeight) box.scrollTop = row.offsetTop - box.clientHeight / 2;
  }, [seq, events[0]?.seq]);
  const [first, last] = [events[0]?.seq ?? 0, events.at(-1)?.seq ?? 0];
  const pager = (
    <nav class="buttons" aria-label="Pages">
      {first > 0 && <a href={hrefOf(first - 1)}>Earlier</a>}
      {last < total - 1 && <a href={hrefOf(last + 1)}>Later</a>}
    </nav>
  );
  return (
    <Card title={`Events ${first} to ${last}`} tools={pager}>
      <ol class="events" ref={list}>
        {events.map(({ seq: each, at, type, before, after }) => (
          <li key={each}>
            <a href={hrefOf(each)} aria-current={each === seq} class={each > seq ? 'later' : undefined}>
              <span class="muted">{each}</span>
              <span class="muted">{timeOfDay(at, 'second')}</span>
              <span class="mono">{type}</span>
              <span class="muted">{transition(before, after)}</span>
            </a>
          </li>
        ))}
      </ol>
    </Card>
  );
}

/** `build: executing → checking`, with the node named once. */
function transition(before: string | undefined, after: string): string {
  if (before === undefined || before === after) return after;
  return `${before} → ${after.slice(after.lastIndexOf(': ') + 1).trimStart()}`;
}
