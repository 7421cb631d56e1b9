import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { NodeView } from '../../../../machines/loop/view.ts';
import { forPeople } from '../../../../machines/node/report.ts';
import { capitalized, plural } from '../format.ts';
import { ActionButton, useAction } from '../parts/actions.tsx';
import { Command, Notice, Prose } from '../parts/layout.tsx';
import { lookOf } from '../parts/status.tsx';
import { actionOn, type Loop, NodeButtons } from './buttons.tsx';

type Props = { loop: Loop; hrefOf(node: string): string };

const MOST_TROUBLED = 4;

/** All that needs the user, the most pressing first. */
export function LoopNotices({ loop, hrefOf }: Props): JSX.Element {
  const { status, detail, next, nodes, driveWith } = loop;
  const troubled = nodes.filter((node) => node.status === 'FAIL' || node.concerns.length > 0);
  const toUndo = next?.command === 'undo' ? nodes.find(({ id }) => id === next.node) : undefined;
  const isExplained =
    status === 'paused' || status === 'cancelled' || (status === 'incomplete' && troubled.length === 0);
  return (
    <>
      {loop.questions.map((question) => (
        <Question key={`${question.node} ${question.text}`} loop={loop} question={question} hrefOf={hrefOf} />
      ))}
      {isExplained && detail && (
        <Notice
          {...lookOf(status)}
          title={`The loop is ${status}`}
          buttons={toUndo && <NodeButtons loop={loop} node={toUndo} actions={['undo']} />}
        >
          <Prose text={capitalized(detail)} />
        </Notice>
      )}
      {driveWith && (
        <Notice tone="attention" icon="warning" title="No process drives this loop">
          <p>What you decide here is recorded, but the loop needs a terminal’s environment to go on. Run:</p>
          <Command text={driveWith} />
        </Notice>
      )}
      {troubled.slice(0, MOST_TROUBLED).map((node) => (
        <Trouble key={node.id} loop={loop} node={node} hrefOf={hrefOf} />
      ))}
      {troubled.length > MOST_TROUBLED && (
        <p class="muted">And {plural(troubled.length - MOST_TROUBLED, 'more node')} with a failure or a concern.</p>
      )}
    </>
  );
}

function Trouble({ loop, node, hrefOf }: Props & { node: NodeView }): JSX.Element {
  const { id, name, status, note, failure, concerns, explanation } = node;
  const hasFailed = status === 'FAIL';
  return (
    <Notice
      tone={hasFailed ? 'bad' : 'attention'}
      icon={hasFailed ? 'cross' : 'warning'}
      title={
        <>
          <a href={hrefOf(id)}>{name}</a>{' '}
          {hasFailed ? 'failed' : `has ${concerns.length === 1 ? 'a concern' : `${concerns.length} concerns`}`}
        </>
      }
      buttons={<NodeButtons loop={loop} node={node} actions={hasFailed ? ['retry', 'skip'] : ['accept', 'retry']} />}
    >
      {hasFailed && (
        <p class="clamped">
          <Prose text={forPeople(note ?? failure ?? '')} />
        </p>
      )}
      <Concerns concerns={concerns} explanation={explanation} />
    </Notice>
  );
}

export function Concerns({ concerns, explanation }: Pick<NodeView, 'concerns' | 'explanation'>): JSX.Element {
  return (
    <>
      {concerns.map(({ kind, detail }) => (
        <p key={kind + detail}>
          <span class="tag">{kind}</span> <Prose text={detail} />
        </p>
      ))}
      {explanation && (
        <p class="muted">
          The agent says: <Prose text={explanation} />
        </p>
      )}
    </>
  );
}

export function Question({ loop, question, hrefOf }: Props & { question: Loop['questions'][number] }): JSX.Element {
  const [text, setText] = useState('');
  const [isBusy, send] = useAction();
  const isPermission = question.kind === 'permission';
  const answer = { ...actionOn(loop, 'answer', question.node), question: question.text };
  const submit = (event: Event): void => {
    event.preventDefault();
    // The prefix keeps a reason such as "ok" from being read as a yes.
    if (isPermission) void send({ ...answer, text: text.trim() ? `No. ${text}` : 'no' }, 'Refused.');
    else void send({ ...answer, text }, 'Your answer is recorded.');
  };
  const title = (
    <>
      <a href={hrefOf(question.node)}>{loop.nodes.find(({ id }) => id === question.node)?.name}</a>{' '}
      {isPermission ? 'asks for a permission' : 'has a question'}
    </>
  );
  const field = { value: text, onInput: (event: Event): void => setText((event.target as HTMLInputElement).value) };
  return (
    <Notice tone="attention" icon="question" title={title}>
      {isPermission ? <pre class="block">{question.text}</pre> : <Prose text={question.text} />}
      {loop.heading.readOnly ? null : isPermission ? (
        <form class="reply" onSubmit={submit}>
          <ActionButton action={{ ...answer, text: 'yes' }} done="Allowed once." style="primary">
            Allow once
          </ActionButton>
          <ActionButton
            action={{ ...answer, text: 'always' }}
            done="Allowed."
            confirm={{
              title: 'Always allow this?',
              text: 'The agent will not ask again before it does the like.',
              button: 'Always allow',
            }}
          >
            Always
          </ActionButton>
          <input aria-label="Why not" placeholder="Why not (optional)" {...field} />
          <button type="submit" aria-busy={isBusy}>
            Refuse
          </button>
        </form>
      ) : (
        <form class="reply" onSubmit={submit}>
          <textarea aria-label="Your answer" placeholder="Your answer" rows={2} required {...field} />
          <button type="submit" class="primary" aria-busy={isBusy}>
            Send answer
          </button>
        </form>
      )}
    </Notice>
  );
}
