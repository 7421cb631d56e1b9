import * as z from 'zod';
import { type Api, ifFound } from '../shared/server-api.ts';
import type { HostCalls } from './api.ts';

type Input = { sessionID: string };

const Wrapped = z.object({ data: z.unknown().optional() }).optional();

/** The calls of a plugin's context, with the same answers, for a process outside the host. */
export function callsOverHttp(api: Api): HostCalls {
  const path = (sessionID: string, rest: string): string => `/api/session/${encodeURIComponent(sessionID)}${rest}`;
  const unwrapped = async (asking: Promise<unknown>): Promise<unknown> => Wrapped.parse(await asking)?.data;
  const get = (rest: string, { sessionID }: Input): Promise<unknown> => unwrapped(api('GET', path(sessionID, rest)));
  const post = (rest: string, { sessionID, ...body }: Input): Promise<unknown> =>
    unwrapped(api('POST', path(sessionID, rest), body));
  return {
    session: {
      create: (input) => unwrapped(api('POST', '/api/session', input)),
      list: ({ parentID }) => api('GET', `/api/session?${new URLSearchParams({ parentID, limit: '200' })}`),
      get: (input) => get('', input),
      context: (input) => get('/context', input),
      message: (input) => ifFound(get(`/message/${encodeURIComponent(input.messageID)}`, input)),
      move: (input) => post('/move', input),
      prompt: (input) => post('/prompt', input),
      synthetic: (input) => post('/synthetic', input),
      command: (input) => post('/command', input),
      interrupt: ({ sessionID, resume }) => api('POST', path(sessionID, `/interrupt?resume=${resume}`)),
      wait: ({ sessionID }) =>
        api('POST', `/api/experimental/session/${encodeURIComponent(sessionID)}/wait`, undefined, { lastsATurn: true }),
    },
    agent: { list: () => api('GET', '/api/agent') },
    model: { list: () => api('GET', '/api/model'), default: () => api('GET', '/api/model/default') },
    permission: {
      list: (input) => get('/permission', input),
      reply: ({ requestID, ...input }) => post(`/permission/${encodeURIComponent(requestID)}/reply`, input),
    },
  };
}
