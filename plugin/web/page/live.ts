import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import type { ViewData, ViewName } from '../answer.ts';
import { apiUrl, fetchView, type Loaded, loaded, type QueryOf, TOKEN } from './api.ts';
import { setServerTime } from './clock.ts';

/** `expired`: a server answers, but with another token than ours. */
export type Connection = 'live' | 'lost' | 'expired';

type Subscription = { query: QueryOf<ViewName>; receive(result: Loaded<never>): void };

const RETRY_MS = 1500;
/** The server sends a heartbeat every five seconds. A tunnel that has died gives no error, only silence. */
const SILENCE_MS = 15_000;
const HIDDEN_POLL_MS = 15_000;

const subscriptions = new Set<Subscription>();
let onConnection: (connection: Connection) => void = () => {};
let source: EventSource | undefined;
let timer: ReturnType<typeof setTimeout> | undefined;

/** A view that follows the logs. While a new query is loaded, it keeps giving the data of the last. */
export function useLive<Name extends ViewName>(query: QueryOf<Name>): Loaded<ViewData<Name>> {
  const [result, receive] = useState<Loaded<ViewData<Name>>>({});
  useLayoutEffect(() => {
    const subscription = { query, receive };
    subscriptions.add(subscription);
    reconnect();
    return (): void => {
      subscriptions.delete(subscription);
      reconnect();
    };
  }, [JSON.stringify(query)]);
  return result;
}

/** For the one component that shows it. */
export function useConnection(): Connection {
  const [connection, setConnection] = useState<Connection>('live');
  useEffect(() => {
    onConnection = setConnection;
    document.addEventListener('visibilitychange', reconnect);
    shareToken();
  }, []);
  return connection;
}

/** Waits for the other components of a new page to subscribe. */
function reconnect(): void {
  source?.close();
  after(0, connect);
}

function connect(): void {
  source?.close();
  // A browser has six connections for all its tabs, so a hidden tab gives its own up.
  if (document.hidden) return void pollOverview();
  // The overview goes last, so that the page in hand does not wait for it.
  const wanted = [...subscriptions].sort((a, b) => Number(a.query.view === 'work') - Number(b.query.view === 'work'));
  source = new EventSource(apiUrl('live', { views: JSON.stringify(wanted.map(({ query }) => query)) }));
  for (const [index, subscription] of wanted.entries()) {
    source.addEventListener(String(index), ({ data }) => {
      const body = JSON.parse(data);
      setServerTime(body.now);
      if (subscriptions.has(subscription)) subscription.receive(loaded(body) as Loaded<never>);
    });
  }
  source.addEventListener('open', heard);
  source.addEventListener('heartbeat', heard);
  source.addEventListener('error', recover);
  after(SILENCE_MS, recover);
}

function heard(): void {
  onConnection('live');
  after(SILENCE_MS, recover);
}

async function recover(): Promise<void> {
  source?.close();
  onConnection((await isRefused()) ? 'expired' : 'lost');
  after(RETRY_MS, connect);
}

/** An EventSource does not say why it failed. */
async function isRefused(): Promise<boolean> {
  const init = { method: 'HEAD', signal: AbortSignal.timeout(RETRY_MS) };
  return (await fetch(location.href, init).catch(() => undefined))?.status === 401;
}

/** Keeps the title of a hidden tab true. */
async function pollOverview(): Promise<void> {
  after(HIDDEN_POLL_MS, connect);
  const result = await fetchView({ view: 'work' });
  onConnection(result.data ? 'live' : 'lost');
  for (const { query, receive } of subscriptions)
    if (result.data && query.view === 'work') receive(result as Loaded<never>);
}

/** When the address of a restarted server is opened, the old tabs of that port take its token. */
function shareToken(): void {
  const channel = new BroadcastChannel('token');
  channel.addEventListener('message', ({ data }) => {
    if (data !== TOKEN) location.replace(`/?${new URLSearchParams({ token: data })}${location.hash}`);
  });
  channel.postMessage(TOKEN);
}

/** Replaces whatever was to happen next. */
function after(ms: number, next: () => void): void {
  clearTimeout(timer);
  timer = setTimeout(next, ms);
}
