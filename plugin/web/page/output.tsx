import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { ViewData } from '../answer.ts';
import { href, type LogAddress } from './address.ts';
import type { Loaded } from './api.ts';
import { bytes } from './format.ts';
import { Card, SCROLLS } from './parts/layout.tsx';

type Props = LogAddress & Loaded<ViewData<'output'>> & { isLive: boolean };

/** A reader who is within so many pixels of the end is following it. */
const NEAR_END = 40;

export function Output({ project, kind, id, file, at, isLive, data, error }: Props): JSX.Element {
  const box = useRef<HTMLPreElement>(null);
  const [isFollowing, setFollowing] = useState(true);
  const shown = useRef(data);
  // Only the end of the file is held, so new output would pull the text away from under a reader who has scrolled up.
  if (isFollowing || at !== undefined || data?.start === 0) shown.current = data;
  const { text = '', start = 0, end = 0 } = shown.current ?? {};

  useLayoutEffect(() => setFollowing(true), [file, at]);
  useLayoutEffect(() => {
    if (isFollowing) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [text]);

  const here = { project, kind, id, file: data?.file };
  const size = data?.files.find(({ name }) => name === data.file)?.size ?? 0;
  const files = (
    <nav class="segments" aria-label="Files">
      {data?.files.map(({ name, size }) => (
        <a key={name} href={href({ ...here, file: name })} aria-current={name === data.file && 'page'}>
          {name} <small>{bytes(size)}</small>
        </a>
      ))}
    </nav>
  );
  return (
    <Card title="Output" tools={files}>
      <pre
        class="output"
        ref={box}
        {...SCROLLS}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          setFollowing(scrollHeight - scrollTop - clientHeight < NEAR_END);
        }}
      >
        {text || <i>{error ?? (!data ? 'Loading…' : isLive ? 'No output yet.' : 'There is no output.')}</i>}
      </pre>
      {(start > 0 || end < size) && (
        <footer>
          <span class="muted">
            {bytes(end - start)} of {bytes(size)},{' '}
            {end < size ? `up to byte ${end.toLocaleString('en')}` : 'at its end'}
          </span>
          {start > 0 && <a href={href({ ...here, at: data?.first })}>Start</a>}
          {start > 0 && <a href={href({ ...here, at: start })}>Earlier</a>}
          {at !== undefined && end < size && <a href={href({ ...here, at: data?.later })}>Later</a>}
          {at !== undefined && <a href={href(here)}>{isLive ? 'Follow' : 'End'}</a>}
        </footer>
      )}
    </Card>
  );
}
