import { randomBytes } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';
import { sha256 } from '../../runtime/hash.ts';

/** With any port, since SSH may forward another one to ours. */
const LOCAL_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
const TICKET_MS = 60_000;

/**
 * Decides who is served. The token is in every request, and never in a cookie: a browser sends cookies to every port of
 * a host, and so to any server that an agent has started.
 */
export class Access {
  readonly token: string = newSecret();
  readonly home: string = `/?token=${this.token}`;
  #ticket: { secret: string; expiresAt: number } | undefined;

  /** A path that leads to `home` once, within a minute. */
  issueTicket(): string {
    this.#ticket = { secret: newSecret(), expiresAt: Date.now() + TICKET_MS };
    return `/?ticket=${this.#ticket.secret}`;
  }

  revokeTicket(): void {
    this.#ticket = undefined;
  }

  readonly guard: MiddlewareHandler = async ({ req, text, redirect }, next) => {
    const host = req.header('host') ?? '';
    // Another site can have its own name resolve to this machine.
    if (!LOCAL_HOST.test(host)) return text('lmas ui answers only as 127.0.0.1 or localhost.\n', 403);
    if ((req.header('origin') ?? `http://${host}`) !== `http://${host}`)
      return text('lmas ui does not answer other sites.\n', 403);
    if (this.#ticket && Date.now() < this.#ticket.expiresAt && isSame(req.query('ticket'), this.#ticket.secret)) {
      this.revokeTicket();
      return redirect(this.home);
    }
    const given = req.query('token') ?? req.header('authorization')?.replace(/^Bearer /, '');
    if (!isSame(given, this.token))
      return text('Open the whole address that `lmas ui` printed. It has a new token each time it starts.\n', 401);
    return next();
  };
}

function newSecret(): string {
  return randomBytes(24).toString('hex');
}

/** Comparing hashes takes a time that says nothing of the secret. */
function isSame(given: string | undefined, secret: string): boolean {
  return given !== undefined && sha256(given) === sha256(secret);
}
