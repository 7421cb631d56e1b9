import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { DiffFile } from '../../views/diff.ts';
import { type QueryOf, useFetched } from '../api.ts';
import { plural } from '../format.ts';
import { Prose, SCROLLS } from './layout.tsx';

const SIGNS = { add: '+', del: '−', normal: '', hunk: '' };
const WITHHELD = {
  secret: 'Not shown: a file of this name usually holds secrets.',
  large: 'Not shown: the file is too large.',
  binary: 'Not shown: the file is binary.',
  unreadable: 'Not shown: no copy of the file could be read.',
};
/** Files are unfolded until they have so many lines together. */
const OPEN_LINES = 800;

/** It is read again when `version` changes. */
export function Diff({ query, version }: { query: QueryOf<'diff'>; version: unknown }): JSX.Element {
  const { data, error } = useFetched(query, version);
  if (!data) return <p class="muted">{error ? <Prose text={error} /> : 'Loading…'}</p>;
  const { files, fileCount, note } = data;
  let lines = 0;
  return (
    <div class="diff">
      {files.map((file) => {
        lines += file.lines.length;
        return <FileDiff key={file.path} file={file} startsOpen={lines <= OPEN_LINES} />;
      })}
      {fileCount > files.length && <p class="muted">And {plural(fileCount - files.length, 'more file')}.</p>}
      {(note || fileCount === 0) && <p class="muted">{note ?? 'No file has changed.'}</p>}
    </div>
  );
}

function FileDiff({ file, startsOpen }: { file: DiffFile; startsOpen: boolean }): JSX.Element {
  const [isOpen, setOpen] = useState(startsOpen);
  const { path, from, status, added, removed, lines, cut, withheld } = file;
  const name = (
    <>
      <span class="mono path">{from ? `${from} → ${path}` : path}</span>
      <span class="tag">{from ? 'renamed' : status}</span>
      {added > 0 && <span class="is-good count">+{added}</span>}
      {removed > 0 && <span class="is-bad count">−{removed}</span>}
    </>
  );
  const leftOut = withheld ? WITHHELD[withheld] : cut > 0 && `${plural(cut, 'more line')} not shown.`;
  if (lines.length === 0 && !leftOut) return <div class="file file-name">{name}</div>;
  return (
    <details class="file" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary class="file-name">{name}</summary>
      {isOpen && lines.length > 0 && (
        <div class="lines" {...SCROLLS}>
          <table>
            <tbody>
              {lines.map(({ is, before, after, text }, index) => (
                <tr key={index} class={is}>
                  <td>{before}</td>
                  <td>{after}</td>
                  <td>{SIGNS[is]}</td>
                  <td>{text}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
      {leftOut && <p class="muted">{leftOut}</p>}
    </details>
  );
}
