import { createInterface } from 'node:readline';
import * as z from 'zod';
import { parseJson } from '../../../../runtime/json.ts';
import { type Api, openRequest, requirePlugin, type Server, serverApi } from './server-api.ts';

/** Longer than most gates, so that a loop of quick nodes starts its server once. */
const IDLE_MS = 10_000;

/** A server that `reach` starts if it is not running. `release` stops it if it is this process's own. */
export type ServerSource = { reach(): Promise<Server>; release(): Promise<void> };

/** What differs between the versions in reaching a server. */
export type Routes = {
  events: string;
  /** The slash commands that a folder has, or undefined while the host is loading it. */
  commands(api: Api): Promise<unknown>;
};

type Link = { server: Server; close(): void };

/**
 * A connection to a server. It is opened by the first call, again after the server has gone, and closed when
 * no call has been in flight for a while. A running turn always has one in flight.
 */
export class Connection {
  /** Gets each of the server's events, and undefined when they end. */
  onEvent: (event: unknown) => void = () => {};
  readonly #source: ServerSource;
  readonly #routes: Routes;
  readonly #directory: string;
  #link: Promise<Link> | undefined;
  #closing: Promise<void> = Promise.resolve();
  #callsInFlight = 0;
  #idleTimer: NodeJS.Timeout | undefined;

  /** The plugin must be loaded in `directory`. */
  constructor(source: ServerSource, routes: Routes, directory: string) {
    this.#source = source;
    this.#routes = routes;
    this.#directory = directory;
  }

  get isOpen(): boolean {
    return this.#link !== undefined;
  }

  apiIn(directory: string): Api {
    return async (...call): Promise<unknown> => {
      this.#callsInFlight += 1;
      clearTimeout(this.#idleTimer);
      try {
        this.#link ??= this.#open();
        return await serverApi((await this.#link).server, directory)(...call);
      } finally {
        this.#callsInFlight -= 1;
        if (this.#callsInFlight === 0) this.#idleTimer = setTimeout(() => this.close(), IDLE_MS).unref();
      }
    };
  }

  /** A later call opens it again. */
  close(): Promise<void> {
    const link = this.#link?.catch(() => undefined);
    this.#link = undefined;
    this.#closing = this.#closing.then(async () => {
      (await link)?.close();
      await this.#source.release();
    });
    return this.#closing;
  }

  async #open(): Promise<Link> {
    try {
      await this.#closing;
      const server = await this.#source.reach();
      const api = serverApi(server, this.#directory);
      await requirePlugin(() => this.#routes.commands(api));
      return { server, close: await this.#subscribe(server) };
    } catch (error) {
      this.#link = undefined;
      throw error;
    }
  }

  /** The end of the events is how this learns that the server has gone. */
  async #subscribe(server: Server): Promise<() => void> {
    const stream = await openRequest(server, this.#directory, 'GET', this.#routes.events);
    const onEnd = (): void => {
      this.#link = undefined;
      this.onEvent(undefined);
    };
    createInterface({ input: stream })
      .on('line', (line) => line.startsWith('data:') && this.onEvent(parseJson(z.unknown(), line.slice(5)) ?? {}))
      .on('error', () => {});
    stream.once('close', onEnd);
    return (): void => void stream.off('close', onEnd).destroy();
  }
}
