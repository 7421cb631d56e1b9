import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Heading } from '../../views/place.ts';
import { href } from '../address.ts';
import type { Loaded } from '../api.ts';
import { capitalized } from '../format.ts';
import { Icon, type IconName } from './icon.tsx';
import { Badge, type Look, type Tone } from './status.tsx';

type Parent = { children?: ComponentChildren };

/** A label and its value. One with no value is left out. */
export type Fact = [string, ComponentChildren];

const READ_ONLY_TITLES: Record<string, string> = {
  damaged: 'This log is damaged',
  newer: 'This log needs a newer lmas',
};

/** The top of a run's, a loop's or a review's pages. `children` are its buttons. */
export function LogHeader(
  props: Parent & { heading: Heading; title: ComponentChildren; look: Look; facts: Fact[]; tab?: 'events' },
): JSX.Element {
  const { project, kind, id, readOnly } = props.heading;
  const address = { project: project.key, kind, id };
  const fault = readOnly && READ_ONLY_TITLES[readOnly.kind];
  return (
    <>
      <header class="page-head">
        <div class="page-title">
          <Badge look={props.look} />
          <h1>{props.title}</h1>
        </div>
        <div class="buttons">{props.children}</div>
        <Facts facts={props.facts} />
      </header>
      <nav class="tabs" aria-label="Views">
        <a href={href(address)} aria-current={props.tab === undefined && 'page'}>
          {capitalized(kind)}
        </a>
        <a href={href({ ...address, tab: 'events' })} aria-current={props.tab === 'events' && 'page'}>
          Events
        </a>
        {readOnly && !fault && (
          <p class="read-only">
            <Icon name="lock" />
            <span>
              Read-only: <Prose text={readOnly.reason} />
            </span>
          </p>
        )}
      </nav>
      {fault && (
        <Notice tone="bad" icon="warning" title={fault}>
          {capitalized(readOnly.reason)}. What comes before that is shown, and lmas does not act on it.
          {readOnly.kind === 'damaged' && !props.heading.isArchived && (
            <Prose text=" `lmas loop cleanup` archives it." />
          )}
        </Notice>
      )}
    </>
  );
}

export function Facts({ facts }: { facts: Fact[] }): JSX.Element {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value !== undefined && value !== false && value !== '')
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Card({ title, tools, children }: Parent & { title: string; tools?: ComponentChildren }): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {tools}
      </header>
      {children}
    </section>
  );
}

export function Notice(
  props: Parent & { tone: Tone; icon: IconName; title: ComponentChildren; buttons?: ComponentChildren },
): JSX.Element {
  return (
    <section class={`notice is-${props.tone}`}>
      <Icon name={props.icon} />
      <div class="notice-body">
        <h2>{props.title}</h2>
        {props.children}
      </div>
      {props.buttons && <div class="buttons">{props.buttons}</div>}
    </section>
  );
}

export function Empty({ icon, title, children }: Parent & { icon: IconName; title: string }): JSX.Element {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Failure({ text }: { text: string }): JSX.Element {
  return (
    <Empty icon="warning" title="This cannot be shown">
      <p>
        <Prose text={text} />
      </p>
      <a href={href({})}>Go to the overview</a>
    </Empty>
  );
}

/** Stands in for a view that has no data. */
export function Pending({ error }: Loaded<unknown>): JSX.Element {
  return error === undefined ? <p class="loading">Loading…</p> : <Failure text={error} />;
}

/** Text in which what stands between backticks is code. Nothing else in it is markup. */
export function Prose({ text }: { text: string }): JSX.Element {
  return (
    <span class="prose">
      {text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
    </span>
  );
}

export function Command({ text }: { text: string }): JSX.Element {
  const [isCopied, setCopied] = useState(false);
  return (
    <div class="command">
      <code>{text}</code>
      <button
        type="button"
        class="plain"
        onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(true))}
        onBlur={() => setCopied(false)}
      >
        <Icon name={isCopied ? 'tick' : 'copy'} label={isCopied ? 'Copied' : 'Copy the command'} />
      </button>
    </div>
  );
}

/** A box that scrolls, which the keyboard can do only if it takes the focus. */
export const SCROLLS = { tabIndex: 0 };
