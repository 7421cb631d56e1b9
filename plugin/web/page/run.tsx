import type { JSX } from 'preact';
import { type LogAddress, workHref } from './address.ts';
import { capitalized, dateAndTime } from './format.ts';
import { useLive } from './live.ts';
import { Output } from './output.tsx';
import { ActionButton } from './parts/actions.tsx';
import { Card, Command, Facts, LogHeader, Notice, Pending } from './parts/layout.tsx';
import { lookOf } from './parts/status.tsx';
import { Ago, Span } from './parts/time.tsx';

export function RunPage(address: LogAddress): JSX.Element {
  const { project, id, file, at } = address;
  const loaded = useLive({ view: 'run', project, id });
  const output = useLive({ view: 'output', project, id, file, at });
  const run = loaded.data;
  if (!run) return <Pending {...loaded} />;
  const { heading, startedAt, endedAt, slurm, session, partOf, todo } = run;
  const isLive = endedAt === undefined && (!heading.readOnly || heading.readOnly.kind === 'remote');
  return (
    <>
      <LogHeader
        heading={heading}
        title={run.title ?? <span class="mono">{run.command}</span>}
        look={lookOf(run.status)}
        facts={[
          ['Kind', run.isService && 'Service'],
          ['Started', <Ago at={startedAt} />],
          ['Duration', (isLive || endedAt !== undefined) && <Span from={startedAt} to={endedAt} />],
          ['Exit code', run.exitCode],
          ['Reason', run.reason && capitalized(run.reason)],
          ['Wake', run.wake && capitalized(run.wake)],
          ['Progress', run.progress],
          ['Slurm', slurm && [slurm.jobId, slurm.state, slurm.reason].filter(Boolean).join(' · ')],
        ]}
      >
        {isLive && (!heading.readOnly || slurm) && (
          <ActionButton
            action={{ project, id, action: 'cancel' }}
            done="The run is cancelled."
            style="danger"
            confirm={{
              title: 'Cancel this run?',
              text: 'The command is stopped, with every process that it started. It cannot be continued.',
              button: 'Cancel the run',
              isDanger: true,
            }}
          >
            Cancel run
          </ActionButton>
        )}
      </LogHeader>
      {todo && !heading.readOnly && (
        <Notice tone="attention" icon="question" title="This run waits for you">
          <p>{todo.why}</p>
          <Command text={todo.command} />
        </Notice>
      )}
      <Output {...address} {...output} isLive={isLive} />
      <Card title="Details">
        <div class="card-body listed">
          <Facts
            facts={[
              ['Command', <Command text={run.command} />],
              ['Works in', <code>{run.cwd}</code>],
              ['Its files', <code>{run.dir}</code>],
              ['Time limit', run.deadline !== undefined && dateAndTime(run.deadline)],
              ['Wakes', session && `the ${session.agent} session ${session.id}`],
              ['Part of', partOf && <a href={workHref(project, partOf)}>{partOf}</a>],
              ['Metadata', run.metadata.map((pair) => pair.join('=')).join(', ')],
            ]}
          />
        </div>
      </Card>
    </>
  );
}
