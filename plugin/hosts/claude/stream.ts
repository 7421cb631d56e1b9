import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { explain } from '../../../runtime/errors.ts';
import { Child } from '../shared/headless/child.ts';

const Control = z.discriminatedUnion('type', [
  z.object({ type: z.literal('control_request'), request_id: z.string(), request: z.unknown() }),
  z.object({
    type: z.literal('control_response'),
    response: z.object({ request_id: z.string(), response: z.unknown().optional(), error: z.string().optional() }),
  }),
]);

export const STREAM_FLAGS = ['--print', '--verbose', '--input-format', 'stream-json', '--output-format', 'stream-json'];

export type StreamHandlers = {
  onEvent(event: unknown): void;
  /** Answers one of Claude Code's requests. */
  onRequest(request: unknown, id: string): Promise<object>;
};

/** Claude Code's headless stream, in which either side can make a request of the other between the turn's events. */
export class ClaudeStream {
  readonly child: Child;
  readonly #waiting = new Map<string, (response: unknown, error?: string) => void>();

  constructor(command: string[], cwd: string, env: NodeJS.ProcessEnv, handlers: StreamHandlers) {
    this.child = new Child(command, cwd, env, (message) => this.#receive(message, handlers));
    void this.child.exited.then(({ reason }) => {
      for (const settle of this.#waiting.values()) settle(undefined, reason);
    });
  }

  request(subtype: string, fields: object = {}): Promise<unknown> {
    const id = randomUUID();
    this.child.send({ type: 'control_request', request_id: id, request: { subtype, ...fields } });
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, (response, error) => (error === undefined ? resolve(response) : reject(new Error(error))));
    });
  }

  #receive(message: unknown, { onEvent, onRequest }: StreamHandlers): void {
    const control = Control.safeParse(message).data;
    if (control?.type === 'control_response') {
      const { request_id: id, response, error } = control.response;
      this.#waiting.get(id)?.(response, error);
      this.#waiting.delete(id);
    } else if (control) {
      const respond = (response: object): void =>
        this.child.send({ type: 'control_response', response: { request_id: control.request_id, ...response } });
      onRequest(control.request, control.request_id).then(
        (response) => respond({ subtype: 'success', response }),
        (error: unknown) => respond({ subtype: 'error', error: explain(error) }),
      );
    } else onEvent(message);
  }
}
