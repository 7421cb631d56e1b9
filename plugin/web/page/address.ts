import { useEffect, useState } from 'preact/hooks';
import type { WorkKind } from '../../render/overview-rows.ts';

/** All that decides what the page shows: `#/PROJECT/KIND/ID/events?at=3`, or any start of that. */
export type Address = {
  project?: string;
  kind?: WorkKind;
  id?: string;
  tab?: 'events';
  node?: string;
  file?: string;
  at?: number;
};

/** That of one log's page. */
export type LogAddress = Address & Required<Pick<Address, 'project' | 'kind' | 'id'>>;

const KINDS: Record<string, WorkKind> = { lmas: 'run', loop: 'loop', review: 'review' };

export function href({ project, kind, id, tab, node, file, at }: Address): string {
  const path = [project, kind, id, tab].flatMap((part) => (part === undefined ? [] : encodeURIComponent(part)));
  const given = Object.entries({ node, file, at }).filter(([, value]) => value !== undefined);
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return `#/${path.join('/').replaceAll('%2B', '+')}${search && `?${search}`}`;
}

/** The address of a run, a loop or a review, whose id says which it is. */
export function workHref(project: string, id: string, rest: Address = {}): string {
  return href({ project, kind: KINDS[id.slice(0, id.indexOf('_'))], id, ...rest });
}

export function useAddress(): Address {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = (): void => setHash(location.hash);
    addEventListener('hashchange', update);
    update();
    return (): void => removeEventListener('hashchange', update);
  }, []);
  return parseAddress(hash);
}

function parseAddress(hash: string): Address {
  const [, path = '', search] = /^#?\/?([^?]*)\??(.*)/.exec(hash) ?? [];
  const [project, kind, id, tab] = path.split('/').filter(Boolean).map(decoded);
  const { node, file, at = '' } = Object.fromEntries(new URLSearchParams(search));
  return {
    project,
    kind: Object.values(KINDS).find((known) => known === kind),
    id,
    tab: tab === 'events' ? tab : undefined,
    node,
    file,
    at: /^\d{1,15}$/.test(at) ? Number(at) : undefined,
  };
}

/** A part that was cut short in copying is kept as it is, and then names nothing. */
function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
