import type { Engine } from './host.ts';

/** An engine whose code is loaded by the first call that needs it. */
export function lazyEngine(load: () => Promise<Engine>): Engine {
  const listeners = new Set<() => void>();
  let loading: Promise<Engine> | undefined;
  const loaded = (): Promise<Engine> => {
    loading ??= load().then((engine) => {
      engine.watch(() => {
        for (const listener of listeners) listener();
      });
      return engine;
    });
    return loading;
  };
  return {
    check: async (model, use) => (await loaded()).check(model, use),
    open: async (spec) => (await loaded()).open(spec),
    send: async (turn, text) => (await loaded()).send(turn, text),
    look: async (turn) => (await loaded()).look(turn),
    abort: async (session) => (await loaded()).abort(session),
    reply: async (request, reply) => (await loaded()).reply(request, reply),
    denied: async (session, paths) => (await loaded()).denied(session, paths),
    usage: async (session) => (await loaded()).usage(session),
    transcript: async (session) => (await loaded()).transcript(session),
    watch(listener): () => void {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    close: async () => (await loading?.catch(() => undefined))?.close(),
  };
}
