import type { ComponentChildren, JSX } from 'preact';
import type { RunResult } from '../../../../machines/node/events.ts';
import { forPeople } from '../../../../machines/node/report.ts';
import type { TurnResult } from '../../../../machines/node/results.ts';
import { formatDuration } from '../../../../runtime/time.ts';
import { dollars } from '../../../render/usage.ts';
import type { ViewData } from '../../answer.ts';
import { workHref } from '../address.ts';
import { compact, words } from '../format.ts';
import { Command, Prose, SCROLLS } from '../parts/layout.tsx';
import { lookOf, nodeLook, StatusIcon } from '../parts/status.tsx';
import { Concerns } from './notices.tsx';

type Node = ViewData<'node'>;

/** Left out if it has neither `text` nor children. */
export function Part(props: { title: string; text?: string; children?: ComponentChildren }): JSX.Element | null {
  if (!props.text && !props.children) return null;
  return (
    <section class="part">
      <h3>{props.title}</h3>
      {props.text && <Prose text={props.text} />}
      {props.children}
    </section>
  );
}

export function Attempt({ node, index, project }: { node: Node; index: number; project: string }): JSX.Element | null {
  const attempt = node.history[index];
  if (!attempt) return null;
  const { name, failure, questions, jobs, gates, swapped, raised, merges, sessions, changed, tokens, cost } = attempt;
  const isLast = index === node.history.length - 1;
  const look = failure ? lookOf('failed') : isLast ? nodeLook(node) : { ...lookOf('empty'), label: 'Reopened' };
  const spent = [formatDuration(attempt.ms), tokens > 0 && `${compact(tokens)} tokens`, cost > 0 && dollars(attempt)];
  const unnamed = changed ? changed.fileCount - changed.files.length : 0;
  const files = changed?.files.map(({ path, status }) => `\`${path}\` ${status}`).join(', ');
  return (
    <details class="attempt" open={isLast}>
      <summary>
        <StatusIcon look={look} />
        <strong>{name}</strong>
        <span class="muted">{spent.filter(Boolean).join(' · ')}</span>
      </summary>
      <div class="stack">
        {questions.map(({ question, answer }, each) => (
          <Part key={each} title="It asked" text={question}>
            {answer && <Prose text={`You answered: ${answer}`} />}
          </Part>
        ))}
        {jobs.map((job) => (
          <Run key={job.run} title="It slept on a job" run={{ ...job, report: '' }} project={project} />
        ))}
        <Part title="The agent said" text={attempt.summary} />
        <Part title="Files changed so far" text={files && files + (unnamed > 0 ? ` and ${unnamed} more` : '')} />
        {gates.slice(-1).map((gate) => (
          <Run key={gate.run} title="The gate’s command" run={gate} project={project} />
        ))}
        {swapped && <Run title="With the checks as they were" run={swapped} project={project} />}
        {raised && (
          <Part title="It was told">
            <Concerns {...raised} />
          </Part>
        )}
        {merges.map((problem, each) => (
          <Part key={each} title="After a merge" text={problem} />
        ))}
        {sessions.map(({ session, role, result }) => (
          <Part key={session} title={words(role)}>
            {verdictOf(result, node.gate.checklist)}
          </Part>
        ))}
        {failure?.stage !== 'command' && <Part title="It failed" text={failure?.reason} />}
        <Part title="Sessions">
          {sessions.length > 0 &&
            sessions.map(({ session, role }, each) => (
              <div key={session}>
                <small class="muted">
                  {words(role)} · {node.sessions[index]?.[each]?.model}
                </small>
                <Command text={node.sessions[index]?.[each]?.command ?? ''} />
              </div>
            ))}
        </Part>
      </div>
    </details>
  );
}

function Run({ title, run, project }: { title: string; run: RunResult; project: string }): JSX.Element {
  const look = lookOf(run.outcome);
  return (
    <Part title={title}>
      <p class="line">
        <StatusIcon look={look} />
        {run.exitCode === undefined ? look.label : `${look.label}, exit code ${run.exitCode}`}
        <a href={workHref(project, run.run)}>Whole output</a>
      </p>
      {run.report && (
        <pre class="block" {...SCROLLS}>
          {outputIn(run.report)}
        </pre>
      )}
    </Part>
  );
}

/** A report has a mark before each line of output, and a path last. */
function outputIn(report: string): string {
  return forPeople(report)
    .replace(/\nAll of its output is in .*$/, '')
    .replace(/^\| ?/gm, '');
}

function verdictOf(result: TurnResult | undefined, checklist: string[]): JSX.Element | JSX.Element[] | undefined {
  const item = (status: string, label: string, title: string, evidence: string): JSX.Element => (
    <div class="verdict">
      <StatusIcon look={{ ...lookOf(status), label }} />
      <Prose text={title} />
      {evidence && (
        <span class="muted">
          <Prose text={evidence} />
        </span>
      )}
    </div>
  );
  switch (result?.kind) {
    case 'checklist':
      return result.items.map(({ n, met, evidence }) =>
        item(met ? 'passed' : 'failed', met ? 'Met' : 'Not met', checklist[n - 1] ?? '', evidence),
      );
    case 'findings':
      if (result.findings.length === 0) return item('passed', 'Passed', 'No findings.', '');
      return result.findings.map(({ severity, title, evidence }) =>
        item(severity === 'critical' ? 'failed' : 'revise', severity, `${words(severity)}: ${title}`, evidence),
      );
    case 'diagnosis':
      return <Prose text={result.advice ? `${result.cause}\nAdvice: ${result.advice}` : result.cause} />;
    default:
      return undefined;
  }
}
