import type { JSX } from 'preact';
import type { NodeView } from '../../../../machines/loop/view.ts';
import type { Action } from '../../actions.ts';
import type { ViewData } from '../../answer.ts';
import { ActionButton, type Confirmation } from '../parts/actions.tsx';

export type Loop = ViewData<'loop'>;

type NodeAction = 'accept' | 'retry' | 'skip' | 'undo';

const NODE_ACTIONS: Record<NodeAction, (node: string) => Confirmation & { label: string }> = {
  accept: (node) => ({
    label: 'Accept',
    title: `Accept the concerns of “${node}”?`,
    text: 'Its work then counts as verified, and the report says that you accepted them. This cannot be taken back.',
    button: 'Accept the concerns',
  }),
  retry: (node) => ({
    label: 'Retry',
    title: `Retry “${node}”?`,
    text: 'It starts again with a new session, and so do the nodes that depend on it. Its changes so far stay.',
    field: 'A hint for the agent (optional)',
    button: 'Retry the node',
  }),
  skip: (node) => ({
    label: 'Skip',
    title: `Skip “${node}”?`,
    text: 'Whatever it is doing is stopped. The nodes that have a hard edge from it are skipped too.',
    button: 'Skip the node',
  }),
  undo: (node) => ({
    label: 'Undo',
    title: `Undo “${node}”?`,
    text: 'Its changes are taken out of your files, and later edits are kept. If they conflict, nothing is changed.',
    button: 'Undo the changes',
    isDanger: true,
  }),
};

export function actionOn({ heading }: Loop, action: Action['action'], node?: string): Action {
  return { project: heading.project.key, id: heading.id, action, node };
}

export function LoopButtons({ loop }: { loop: Loop }): JSX.Element | null {
  if (!loop.isOpen || loop.heading.readOnly) return null;
  const isPaused = loop.status === 'paused';
  return (
    <>
      {(isPaused || !loop.driveWith) && (
        <ActionButton
          action={actionOn(loop, isPaused ? 'resume' : 'pause')}
          done={isPaused ? 'The loop is no longer paused.' : 'The loop is paused.'}
          style={isPaused ? 'primary' : undefined}
        >
          {isPaused ? 'Resume' : 'Pause'}
        </ActionButton>
      )}
      <ActionButton
        action={actionOn(loop, 'cancel')}
        done="The loop is cancelled."
        style="danger"
        confirm={{
          title: 'Cancel this loop?',
          text: 'The loop ends for good, and cannot be resumed. The work so far stays.',
          button: 'Cancel the loop',
          isDanger: true,
        }}
      >
        Cancel loop
      </ActionButton>
    </>
  );
}

/** Those of `actions` that the node's state allows. */
export function NodeButtons({
  loop,
  node,
  actions,
}: {
  loop: Loop;
  node: NodeView;
  actions: NodeAction[];
}): JSX.Element {
  const { status, concerns } = node;
  const canGoOn = loop.status !== 'cancelled';
  const isAllowed: Record<NodeAction, boolean> = {
    accept: concerns.length > 0 && status !== 'WIP',
    retry: canGoOn && status !== 'NEW',
    skip: canGoOn && status !== 'DONE' && status !== 'SKIP',
    undo: true,
  };
  return (
    <>
      {actions
        .filter((action) => isAllowed[action] && !loop.heading.readOnly)
        .map((action) => {
          const { label, ...confirm } = NODE_ACTIONS[action](node.name);
          return (
            <ActionButton key={action} action={actionOn(loop, action, node.id)} done="Done." confirm={confirm}>
              {label}
            </ActionButton>
          );
        })}
    </>
  );
}
