import { expect, test } from 'vitest';
import { openCodeAdapter } from '../../../../plugin/hosts/opencode/adapter.ts';
import { openCodeTarget } from '../../../../plugin/hosts/opencode/shared/caller.ts';

const caller = { session: 'ses_1', directory: '/p', home: 'token', major: '1' };
const env = { LMAS_OPENCODE_SERVER_URL: 'https://agents.example/oc/', OPENCODE_SERVER_PASSWORD: 'pw' };

test.each([
  [{ OPENCODE_SERVER_PASSWORD: 'pw' }, undefined, undefined, undefined],
  [env, undefined, 'https://agents.example/oc', 'opencode:pw'],
  [
    { ...env, LMAS_OPENCODE_USERNAME: 'me', LMAS_OPENCODE_PASSWORD: 'mine' },
    'https://AGENTS.example:443/oc',
    'https://agents.example/oc',
    'me:mine',
  ],
  [env, 'http://127.0.0.1:5000', 'http://127.0.0.1:5000', undefined],
  [{ OPENCODE_SERVER_PASSWORD: 'pw' }, 'http://[::1]:5000', 'http://[::1]:5000', undefined],
])('with %j, server_url %s goes to %s with the credentials %s', (variables, chosen, server, wakeSecret) => {
  const target = openCodeTarget(caller, variables, chosen);
  expect([target.handoff.address.server, target.wakeSecret]).toEqual([server, wakeSecret]);
  expect(JSON.stringify(target.handoff)).not.toMatch(/pw|mine/);
});

test.each(['http://agents.example/oc', 'http://127.0.0.1.example', 'http://localhost@agents.example', 'file:///x'])(
  'a model may not choose %s',
  (chosen) => {
    expect(() => openCodeTarget(caller, env, chosen)).toThrow('server_url');
  },
);

test('with no session to wake, the adapter says how to name one', () => {
  expect(() => openCodeAdapter.target({}, '/p')).toThrow('LMAS_OPENCODE_SESSION_ID');
});
