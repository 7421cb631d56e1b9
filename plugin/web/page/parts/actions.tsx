import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Action } from '../../actions.ts';
import { sendAction } from '../api.ts';
import { Icon } from './icon.tsx';
import { Prose } from './layout.tsx';

/** What is asked before an action. `field` is the label of an optional text that goes with it. */
export type Confirmation = { title: string; text: string; button: string; field?: string; isDanger?: boolean };

type Toast = { text: string; isError: boolean };

const TOAST_MS = 8000;

let showToast: (toast: Toast) => void = () => {};

/** Sends actions one at a time, and tells the user how each went. `done` is said if the server adds nothing. */
export function useAction(): [isBusy: boolean, send: (action: Action, done: string) => Promise<void>] {
  const [isBusy, setBusy] = useState(false);
  async function send(action: Action, done: string): Promise<void> {
    if (isBusy) return;
    setBusy(true);
    const { data, error } = await sendAction(action);
    setBusy(false);
    showToast({ text: error ?? (data?.message || done), isError: error !== undefined });
  }
  return [isBusy, send];
}

export function ActionButton(props: {
  action: Action;
  done: string;
  confirm?: Confirmation;
  style?: 'primary' | 'danger';
  children: ComponentChildren;
}): JSX.Element {
  const [isBusy, send] = useAction();
  // The action is kept as it was when the user was asked, since the page moves on behind the dialog.
  const [asked, setAsked] = useState<{ action: Action; confirm: Confirmation }>();
  const { action, confirm, done } = props;
  return (
    <>
      <button
        type="button"
        class={props.style}
        aria-busy={isBusy}
        onClick={() => (confirm && !isBusy ? setAsked({ action, confirm }) : send(action, done))}
      >
        {props.children}
      </button>
      {asked && (
        <ConfirmDialog
          {...asked.confirm}
          onClose={(text) => {
            setAsked(undefined);
            if (text !== undefined) void send({ text, ...asked.action }, done);
          }}
        />
      )}
    </>
  );
}

/** `onClose` gets the field's text if the user agreed. */
function ConfirmDialog(props: Confirmation & { onClose(text: string | undefined): void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const field = useRef<HTMLTextAreaElement>(null);
  const titleId = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      onClose={() => props.onClose(dialog.current?.returnValue ? (field.current?.value ?? '') : undefined)}
    >
      <h2 id={titleId}>{props.title}</h2>
      <p>{props.text}</p>
      {props.field && (
        <label>
          {props.field}
          <textarea ref={field} rows={3} />
        </label>
      )}
      <div class="buttons">
        <button type="button" onClick={() => dialog.current?.close()}>
          Go back
        </button>
        <button
          type="button"
          class={props.isDanger ? 'danger solid' : 'primary'}
          onClick={() => dialog.current?.close('yes')}
        >
          {props.button}
        </button>
      </div>
    </dialog>
  );
}

/** An error stays until it is dismissed. */
export function Toasts(): JSX.Element {
  const [toast, setToast] = useState<Toast>();
  showToast = setToast;
  useEffect(() => {
    if (!toast || toast.isError) return;
    const timer = setTimeout(() => setToast(undefined), TOAST_MS);
    return (): void => clearTimeout(timer);
  }, [toast]);
  return (
    <div class="toasts" role="status">
      {toast && (
        <div class="toast">
          <Icon name={toast.isError ? 'cross' : 'check'} tone={toast.isError ? 'bad' : 'good'} />
          <Prose text={toast.text} />
          <button type="button" class="plain" onClick={() => setToast(undefined)}>
            <Icon name="close" label="Dismiss" />
          </button>
        </div>
      )}
    </div>
  );
}
