import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { requirePlugin, serverApi } from '../../../../../plugin/hosts/opencode/shared/server-api.ts';

const ACTIVATING = 'Plugins did not finish activating';

/** A server that refuses with each of `refusals` in turn, and then answers. */
async function apiRefusing(refusals: string[]) {
  const server = createServer((_, response) => {
    const refusal = refusals.shift();
    response.writeHead(refusal ? 503 : 200).end(refusal ?? '{"ok":true}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return serverApi({ url: `http://127.0.0.1:${server.address().port}` }, '/');
}

test('a call that came while OpenCode 2 was loading its plugins is made again', async () => {
  const api = await apiRefusing([ACTIVATING, ACTIVATING]);
  expect(await api('GET', '/api/plugin')).toEqual({ ok: true });
});

test.each([
  ['another refusal', ['Shutting down']],
  ['plugins that never load', Array(20).fill(ACTIVATING)],
])('%s is an error', async (_, refusals) => {
  const api = await apiRefusing(refusals);
  await expect(api('GET', '/api/plugin')).rejects.toThrow('OpenCode answered /api/plugin with HTTP 503');
});

test('a host that has loaded the project without this version of the plugin is named at once, with the cure', async () => {
  const listings = [undefined, [{ name: 'todolist-loop' }]];
  await expect(requirePlugin(async () => listings.shift())).rejects.toThrow(
    'OpenCode has not loaded this version of the lmas plugin. Run `lmas install`',
  );
});
