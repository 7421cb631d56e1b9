import { JSONRPCClient, JSONRPCServer, JSONRPCServerAndClient } from 'json-rpc-2.0';
import * as z from 'zod';
import { VERSION } from '../../../runtime/package.ts';
import { Child } from '../shared/headless/child.ts';
import { programPath } from '../shared/program.ts';

const Notification = z.object({ method: z.string(), id: z.undefined().optional() });
const Initialized = z.object({ userAgent: z.string() });

/** `codex app-server`, started in the folder where its threads work. */
export class CodexServer {
  readonly argv: string[] = [codexPath(), 'app-server'];
  readonly child: Child;
  readonly #rpc: JSONRPCServerAndClient;

  constructor(folder: string, env: NodeJS.ProcessEnv, onNotification: (message: unknown) => void = () => {}) {
    const quiet = { errorListener: (): void => {} };
    const client = new JSONRPCClient((message) => this.child.send(message));
    this.#rpc = new JSONRPCServerAndClient(new JSONRPCServer(quiet), client, quiet);
    this.child = new Child(this.argv, folder, env, (message) => {
      if (Notification.safeParse(message).success) onNotification(message);
      // Codex leaves the version out of its JSON-RPC.
      else this.#rpc.receiveAndSend({ jsonrpc: '2.0', ...(message as object) }, undefined, undefined).catch(() => {});
    });
    void this.child.exited.then(({ reason }) => this.#rpc.rejectAllPendingRequests(reason));
  }

  /** Must come first. Returns the version of Codex. */
  async initialize(): Promise<string | undefined> {
    const client = { clientInfo: { name: 'lmas', version: VERSION }, capabilities: { experimentalApi: true } };
    const { userAgent } = Initialized.parse(await this.request('initialize', client));
    this.#rpc.notify('initialized', undefined, undefined);
    return /\d+\.\d+\.\d+\S*/.exec(userAgent)?.[0];
  }

  async request(method: string, params: object = {}): Promise<unknown> {
    return this.#rpc.request(method, params, undefined);
  }

  /** Answers one kind of request from Codex. It gets an error for any other kind, and takes that as a refusal. */
  serve<T>(method: string, params: z.ZodType<T>, answer: (params: T) => Promise<object>): void {
    this.#rpc.addMethod(method, (raw) => answer(params.parse(raw)));
  }
}

export function codexPath(): string {
  return programPath('codex', 'Codex');
}
