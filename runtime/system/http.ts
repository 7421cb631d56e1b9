import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { errorCode } from '../errors.ts';

export const HttpUrl = z.url({ protocol: /^https?$/ });

export type HttpRequest = { method: 'GET' | 'POST' | 'PUT'; headers?: Record<string, string>; body?: string };
export type HttpResponse = { status: number; body: string };

const Seconds = z.coerce.number().positive();

export function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}

/** Follows no redirect, and its errors leave the URL out, since a URL can be a secret. */
export async function httpRequest(url: string, { method, headers, body }: HttpRequest): Promise<HttpResponse> {
  const { request } = url.toLowerCase().startsWith('https:') ? await import('node:https') : await import('node:http');
  const connectMs = 1000 * Seconds.catch(5).parse(process.env.LMAS_HTTP_CONNECT_TIMEOUT);
  const signal = AbortSignal.timeout(1000 * Seconds.catch(30).parse(process.env.LMAS_HTTP_MAX_TIME));
  try {
    return await new Promise<HttpResponse>((resolve, reject) => {
      const outgoing = request(url, { method, headers, signal, agent: false }, (response) => {
        text(response).then((received) => resolve({ status: response.statusCode ?? 0, body: received }), reject);
      });
      const giveUp = (): unknown =>
        outgoing.socket?.connecting && outgoing.destroy(Object.assign(new Error(), { code: 'ETIMEDOUT' }));
      setTimeout(giveUp, connectMs).unref();
      outgoing.on('error', reject).end(body);
    });
  } catch (error) {
    throw new Error(
      `the server did not answer (${signal.aborted ? 'ETIMEDOUT' : (errorCode(error) ?? 'no connection')})`,
    );
  }
}
