import { expect, test } from 'vitest';
import { Client2 } from '../../../../../plugin/hosts/opencode/v2/client.ts';

const turn = { session: { agent: 'opencode', id: 'ses', folder: '/project' }, number: 2, startedAt: 50 };
const prompt = { id: 'msg_lmas_ses_2', type: 'user', time: { created: 51 } };
const compaction = (created) => ({ id: 'msg_summary', type: 'compaction', time: { created } });
const answer = (text) => [
  { id: 'msg_answer', type: 'assistant', time: { created: 0 }, content: [{ type: 'text', text }] },
  { id: 'msg_idle', type: 'idle', time: { created: 0 }, outcome: 'succeeded' },
];

async function read(session) {
  const client = new Client2({ session: { wait: () => new Promise(() => {}), ...session } }, async () => {});
  const { state, steps } = await client.readTurn(turn);
  return [state.is, ...steps.flatMap(({ texts }) => texts)];
}

test.each([
  [0, 'working'],
  [1, 'working'],
  [2, 'unsent'],
])('after a compaction, a prompt that is stored after %i calls never gets the earlier answer', async (calls, state) => {
  let made = 0;
  const isStored = () => made++ >= calls;
  const session = {
    context: async () => [compaction(10), ...answer('Earlier.'), ...(isStored() ? [prompt] : [])],
    message: async () => (isStored() ? prompt : undefined),
  };
  expect(await read(session)).toEqual([state]);
});

test.each([
  ['took its prompt away', [compaction(60), ...answer('Mine.')]],
  ['came just before its prompt', [compaction(60), prompt, ...answer('Mine.')]],
])('a turn has its answer after a compaction that %s, in a plugin and over HTTP', async (_, transcript) => {
  const context = async () => transcript;
  expect(await read({ context })).toEqual(['answered', 'Mine.']);
  expect(await read({ context, message: async () => prompt })).toEqual(['answered', 'Mine.']);
});

test('a turn that was seen to be cut stays so', async () => {
  const client = new Client2({ session: { context: async () => [prompt], wait: async () => {} } }, async () => {});
  const look = async () => (await client.readTurn(turn)).state.is;
  await expect.poll(look).toBe('cut');
  expect(await look()).toBe('cut');
});
