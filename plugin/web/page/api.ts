import { useEffect, useRef, useState } from 'preact/hooks';
import type { Action } from '../actions.ts';
import type { Query, ViewData, ViewName } from '../answer.ts';

export type QueryOf<Name extends ViewName> = Query & { view: Name };

/** With neither, it is still being loaded. */
export type Loaded<Data> = { data?: Data; error?: string };

export const TOKEN: string = new URLSearchParams(location.search).get('token') ?? '';

export function apiUrl(path: string, parameters: object = {}): string {
  const given = Object.entries({ ...parameters, token: TOKEN }).filter(([, value]) => value !== undefined);
  return `/api/${path}?${new URLSearchParams(given)}`;
}

export function loaded<Data>(body: Data & { error?: string }): Loaded<Data> {
  return body.error === undefined ? { data: body } : { error: body.error };
}

export function fetchView<Name extends ViewName>({ view, ...rest }: QueryOf<Name>): Promise<Loaded<ViewData<Name>>> {
  return request(apiUrl(view, rest));
}

export function sendAction(action: Action): Promise<Loaded<{ message?: string }>> {
  const headers = { 'content-type': 'application/json' };
  return request(apiUrl('act'), { method: 'POST', headers, body: JSON.stringify(action) });
}

/**
 * A view that is too costly to follow. It is read again when the query or `version` changes, one request at a time, so
 * that dragging a slider skips what it passes.
 */
export function useFetched<Name extends ViewName>(query: QueryOf<Name>, version?: unknown): Loaded<ViewData<Name>> {
  const [result, setResult] = useState<Loaded<ViewData<Name>>>({});
  const queue = useRef(Promise.resolve());
  useEffect(() => {
    let isWanted = true;
    queue.current = queue.current.then(async () => {
      if (isWanted) setResult(await fetchView(query));
    });
    return (): void => {
      isWanted = false;
    };
  }, [JSON.stringify([query, version])]);
  return result;
}

async function request<Data>(url: string, init?: RequestInit): Promise<Loaded<Data>> {
  try {
    const response = await fetch(url, init);
    const isJson = response.headers.get('content-type')?.includes('json');
    return isJson ? loaded(await response.json()) : { error: await response.text() };
  } catch {
    return { error: 'lmas ui did not answer. Check that it is still running.' };
  }
}
