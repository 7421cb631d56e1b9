import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { secureHeaders } from 'hono/secure-headers';
import * as z from 'zod';
import { parseJson } from '../../runtime/json.ts';
import { readAsset } from '../../runtime/package.ts';
import type { Project } from '../../runtime/ports/project.ts';
import type { Access } from './access.ts';
import { Action, act } from './actions.ts';
import { answer, Query } from './answer.ts';
import { streamViews } from './live.ts';

const LARGEST_ACTION_BYTES = 1_000_000;
const TOO_LONG = { error: 'The text is over the limit of 1 MB. Put it in a file, and name that.' };
const MOST_LIVE_VIEWS = 8;
const JSON_TYPE = { 'content-type': 'application/json' };
const NONE = ["'none'"];
const SELF = ["'self'"];

const HEADERS = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    connectSrc: SELF,
    imgSrc: ['data:'],
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    // The browser then refuses to turn any string into markup.
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: NONE,
  },
  xFrameOptions: 'DENY',
  strictTransportSecurity: false,
});

export function createApp(projects: () => Project[], access: Access): Hono {
  // Read now, so that an upgrade cannot pair a new page with this server.
  const [script, styles] = [readAsset('dist/page.js'), readAsset('dist/page.css')];
  const invalid = { error: 'The request is not one that lmas ui knows. Reload the page.' };

  return new Hono()
    .use(HEADERS, access.guard, (c, next) => {
      c.header('cache-control', 'no-store');
      return next();
    })
    .get('/', (c) => c.html(pageShell(access.token)))
    .get('/page.js', (c) => c.body(script, 200, { 'content-type': 'text/javascript; charset=utf-8' }))
    .get('/page.css', (c) => c.body(styles, 200, { 'content-type': 'text/css; charset=utf-8' }))
    .get('/api/live', (c) => {
      const queries = parseJson(z.array(Query).max(MOST_LIVE_VIEWS), c.req.query('views'));
      return queries ? streamViews(c, projects, queries) : c.json(invalid, 400);
    })
    .get('/api/:view', async (c) => {
      const query = Query.safeParse({ ...c.req.query(), view: c.req.param('view') }).data;
      if (!query) return c.json(invalid, 400);
      const { isError, json } = await answer(projects(), query);
      return c.body(json(), isError ? 404 : 200, JSON_TYPE);
    })
    .post(
      '/api/act',
      bodyLimit({ maxSize: LARGEST_ACTION_BYTES, onError: (c) => c.json(TOO_LONG, 413) }),
      async (c) => {
        const action = parseJson(Action, await c.req.text());
        if (!action) return c.json(invalid, 400);
        const { isError, json } = await act(projects(), action);
        return c.body(json(), isError ? 409 : 200, JSON_TYPE);
      },
    );
}

function pageShell(token: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>lmas</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/page.css?token=${token}">
<script defer src="/page.js?token=${token}"></script>
<body><noscript>This page needs JavaScript. In a terminal, lmas --all prints its overview.</noscript></body>
</html>`;
}
