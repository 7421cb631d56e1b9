import type { JSX } from 'preact';
import type { Link } from '../../../machines/review/chain.ts';
import type { ReviewEntry } from '../views/review.ts';
import { type LogAddress, workHref } from './address.ts';
import { capitalized, dateAndTime, timeOfDay } from './format.ts';
import { useLive } from './live.ts';
import { Diff } from './parts/diff.tsx';
import { Icon } from './parts/icon.tsx';
import { Card, Command, LogHeader, Notice, Pending, Prose } from './parts/layout.tsx';
import { Badge, lookOf, StatusIcon } from './parts/status.tsx';
import { Ago, Duration, Span, usageFacts } from './parts/time.tsx';

const SEVERITIES = { high: 'bad', medium: 'attention', low: 'quiet' };

export function ReviewPage({ project, id }: LogAddress): JSX.Element {
  const loaded = useLive({ view: 'review', project, id });
  const review = loaded.data;
  if (!review) return <Pending {...loaded} />;
  const { next, running, entries, builder, startedAt } = review;
  return (
    <>
      <LogHeader
        heading={review.heading}
        title={`Review of ${review.plan}`}
        look={lookOf(review.status, running ? 'running' : next ? 'waiting' : 'ended')}
        facts={[
          ['Started', <Ago at={startedAt} />],
          ['Duration', <Span from={startedAt} to={next ? undefined : review.updatedAt} />],
          ['Builder', builder],
          ...usageFacts(review),
        ]}
      />
      {next && !running && (
        <Notice tone="attention" icon="question" title={next.isUsers ? 'This is your decision' : 'The next step'}>
          <p>
            <Prose text={capitalized(next.why)} />
          </p>
          <Command text={next.command} />
        </Notice>
      )}
      {review.concerns.map(({ kind, detail }) => (
        <Notice key={kind} tone="attention" icon="warning" title={`Concern: ${kind}`}>
          <Prose text={detail} />
        </Notice>
      ))}
      <Card title="Evidence">
        <Chain chain={review.chain} />
      </Card>
      <Card title="Rounds">
        {entries.length === 0 && <p class="none">No round has been held yet.</p>}
        <ol class="entries">
          {entries.map((entry, index) => (
            <Entry key={index} entry={entry} project={project} />
          ))}
        </ol>
      </Card>
      {builder && (
        <Card title="Changes">
          <div class="card-body">
            <Diff query={{ view: 'diff', project, id }} version={[review.updatedAt, review.chain]} />
          </div>
        </Card>
      )}
    </>
  );
}

export function Chain({ chain }: { chain: Link[] }): JSX.Element {
  return (
    <ol class="chain">
      {chain.map(({ name, status, detail, hash }) => (
        <li key={name} class={status}>
          <strong>{capitalized(name)}</strong>
          <Badge look={lookOf(status)} />
          <span class="muted">{capitalized(detail)}</span>
          {hash && <span class="muted mono">{hash.slice(0, 12)}</span>}
        </li>
      ))}
    </ol>
  );
}

function Entry({ entry, project }: { entry: ReviewEntry; project: string }): JSX.Element {
  const { title, at, endedAt, outcome, text, work } = entry;
  const look = outcome === undefined ? undefined : lookOf(outcome);
  return (
    <li>
      {look ? <Icon name={look.icon} tone={look.tone} /> : <Icon name="info" tone="quiet" />}
      <div class="stack tight">
        <header>
          <h3>{work ? <a href={workHref(project, work)}>{title}</a> : title}</h3>
          {look && <b class={`is-${look.tone}`}>{look.label}</b>}
          <span class="muted when" title={dateAndTime(at)}>
            {timeOfDay(at, 'minute')}
            {look && ' · '}
            {look && <Span from={at} to={endedAt} />}
          </span>
        </header>
        {text && <Prose text={text} />}
        {entry.findings?.map((finding) => (
          <Finding key={finding.id} finding={finding} />
        ))}
        {entry.limitations?.map((limitation) => (
          <p key={limitation} class="muted">
            Not checked: <Prose text={limitation} />
          </p>
        ))}
        {entry.commands?.map(({ command, exitCode, ms }, index) => (
          <p key={index} class="line">
            <StatusIcon look={lookOf(exitCode === undefined ? 'missing' : exitCode === 0 ? 'passed' : 'failed')} />
            <code>{command}</code>
            {ms !== undefined && (
              <span class="muted">
                exit {exitCode}, <Duration ms={ms} />
              </span>
            )}
          </p>
        ))}
      </div>
    </li>
  );
}

function Finding({ finding }: { finding: NonNullable<ReviewEntry['findings']>[number] }): JSX.Element {
  const { id, severity, title, path, evidence, recommendation, answer } = finding;
  return (
    <article class="finding">
      <h4>
        <span class={`badge is-${SEVERITIES[severity]}`}>{capitalized(severity)}</span>
        <Prose text={title} />
        <span class="muted mono">{[id, path].filter(Boolean).join(' · ')}</span>
      </h4>
      <p>
        <b>Evidence.</b> <Prose text={evidence} />
      </p>
      <p>
        <b>Recommendation.</b> <Prose text={recommendation} />
      </p>
      <p class="answer">
        {answer ? (
          <>
            <b>{answer.accepted ? 'Accepted.' : 'Rejected.'}</b> <Prose text={answer.reason} />
          </>
        ) : (
          <span class="muted">No answer is recorded.</span>
        )}
      </p>
    </article>
  );
}
