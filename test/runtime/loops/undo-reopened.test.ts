import { expect, test } from 'vitest';
import { gitLoop } from './git-loop.ts';

const ASKS = '<LMAS_RESULT>{"status": "blocked", "summary": "Which one?"}</LMAS_RESULT>';

test('undo takes back what a node had landed before it was reopened in a worktree', async () => {
  const a = (turn) => {
    turn.write({ [`${turn.count}.txt`]: 'a\n' });
    return turn.count === 2 ? ASKS : undefined;
  };
  const loop = await gitLoop({ a: {} }, { isolate: true, roles: { a } });
  await loop.reaches('completed');
  await loop.ask('retry', { node: 'a' });
  await loop.reaches('waiting');
  await loop.ask('pause');
  expect(loop.read('1.txt')).toBe('a\n');

  expect(await loop.ask('undo', { node: 'a' })).toMatch(
    /^Undid a in .*\.\nThe files as they were, .* are in \.lmas\/loops\/.*\/saved\//,
  );
  expect([loop.read('1.txt'), loop.read('2.txt')]).toEqual([undefined, undefined]);
});

test("undo refuses a file in which the user's edit between two attempts conflicts with the node's", async () => {
  const a = (turn) => turn.write(turn.count === 1 ? { list: 'a\n' } : { 'a.txt': '' });
  const loop = await gitLoop({ a: {} }, { files: { list: '1\n' }, roles: { a } });
  await loop.reaches('completed');
  loop.write({ list: 'mine\n' });
  await loop.ask('retry', { node: 'a' });
  await loop.reaches('completed');

  await expect(loop.ask('undo', { node: 'a' })).rejects.toThrow('conflict with taking back a in list');
  expect(loop.read('list')).toBe('mine\n');
});
