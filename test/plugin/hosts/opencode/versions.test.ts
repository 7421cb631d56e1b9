import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { createHome } from '../../../../fixtures/hosts/home.ts';
import { requireSupported } from '../../../../plugin/hosts/opencode/shared/find.ts';
import { waker1 } from '../../../../plugin/hosts/opencode/v1/wake.ts';

function newHome() {
  const home = createHome();
  onTestFinished(() => home.remove());
  return home;
}

test.each(['1.18.15', '1.19.5', '1.100.0', '2.2.5', '0.0.0-dev-2026', 'local'])('OpenCode %s is taken', (version) => {
  expect(() => requireSupported(version)).not.toThrow();
});

test.each([
  ['1.18.14', '1.18.15'],
  ['1.9.20', '1.18.15'],
  ['2.0.28', '2.0.29'],
])('OpenCode %s is refused, naming %s', (version, oldest) => {
  expect(() => requireSupported(version)).toThrow(`Upgrade it to ${oldest} or later.`);
});

test('doctor fails for a release that is known to misbehave', async () => {
  const home = newHome();
  chmodSync(home.write('../bin/opencode', '#!/bin/sh\necho 1.18.14\n'), 0o755);
  const result = await home.lmas(home.path, ['doctor', '--agent', 'opencode']);
  expect(result).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('Upgrade it to 1.18.15') });
});

test('such a release is sent no wake', async () => {
  const methods = [];
  const api = async (method, path) => methods.push(method) && (path === '/global/health' ? { version: '1.18.14' } : []);
  const wake = { runId: 'lmas_1', handoff: { session: 'ses_1' }, isFirstTry: true };
  await expect(waker1(() => api).send(wake)).rejects.toThrow('1.18.15');
  expect(methods).not.toContain('POST');
});

test('doctor gives the password in the environment only to the server that it is configured for', async () => {
  const logins = new Set();
  const server = createServer(({ headers }, response) => {
    logins.add(headers.authorization);
    response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const home = newHome();
  const doctor = (env) =>
    home.lmas(home.path, ['doctor', '--server-url', url], { env: { OPENCODE_SERVER_PASSWORD: 'sesame', ...env } });

  await doctor({});
  expect([...logins]).toEqual([undefined]);
  await doctor({ LMAS_OPENCODE_SERVER_URL: `${url}/` });
  expect(logins).toContain(`Basic ${btoa('opencode:sesame')}`);
});
