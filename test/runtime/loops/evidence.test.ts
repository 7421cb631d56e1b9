import { expect, test } from 'vitest';
import { result } from '../../../fixtures/model/loop-roles.ts';
import { loopReport } from '../../../plugin/render/report.ts';
import { runStore } from '../../../runtime/runs/store.ts';
import { BIN, lmas } from '../../support/cli.ts';
import { isAlive } from '../../support/runs.ts';
import { gitLoop, held } from './git-loop.ts';

const GUTTED = { 'test/check.sh': 'exit 0\n' };

test('a concern that stays is explained, told to the reviewer, shown everywhere, and accepted', async () => {
  const a = (turn) =>
    turn.write(GUTTED) ?? result({ status: 'done', summary: turn.count === 1 ? 'Done.' : 'It was obsolete.' });
  const files = { 'test/check.sh': 'test -e feature\n' };
  const loop = await gitLoop(
    { a: { gate: { command: 'sh test/check.sh' } }, b: {} },
    { files, roles: { a }, deep_review: true, edges: [{ from: 'a', to: 'b' }] },
  );
  await loop.reaches('unverified', {
    nodes: [{ status: 'DONE', attempts: 1, explanation: 'It was obsolete.' }, { status: 'DONE' }],
  });
  const [first, told, review] = loop.turns;
  expect([told.session, told.prompt, loop.read('test/check.sh')]).toEqual([
    first.session,
    expect.stringContaining('changed-checks'),
    'exit 0\n',
  ]);
  expect(review.prompt).toMatch(/changed-checks[\s\S]*\| It was obsolete\./);

  const [status, overview] = await Promise.all([lmas(loop.dir, ['loop', 'status']), lmas(loop.dir, [])]);
  expect([status.exitCode, status.stdout]).toEqual([
    1,
    expect.stringMatching(/⚠ changed-checks[\s\S]*test\/check\.sh[\s\S]*obsolete[\s\S]*Next: lmas loop accept a$/),
  ]);
  expect(overview.stdout).toContain('1 with concerns');
  expect(loopReport(loop.log)).toMatch(/`changed-checks` \| open \|.*obsolete/);
  expect((await lmas(loop.dir, ['loop', 'accept', 'a'])).exitCode).toBe(0);
  expect([loop.view().status, loopReport(loop.log)]).toEqual(['completed', expect.stringContaining('| accepted |')]);
});

test('a gate that passed before a pause is run again if the user has changed the tree', async () => {
  const gate = held();
  const loop = await gitLoop({ a: { gate: { command: `grep -q a a.txt; ${gate.command}` } } }, { max_retries: 0 });
  await expect.poll(gate.starts).toBe(1);
  await loop.ask('pause');
  loop.write({ 'a.txt': 'wrong' });
  gate.release();
  await loop.ask('resume');
  await loop.reaches('incomplete');
});

test("the user's edits in a pause, and other nodes' work, are not in a node's diff, even after a retry", async () => {
  const a = (turn) =>
    turn.count === 1
      ? (turn.write({ first: '' }) ?? result({ status: 'blocked' }))
      : turn.write({ [turn.count > 2 ? 'a.txt' : 'second']: '' });
  const loop = await gitLoop(
    { a: { gate: { files_exist: 'a.txt' } }, b: {} },
    { roles: { a }, max_retries: 0, deep_review: true },
  );
  await loop.reaches('waiting');
  loop.write({ 'AGENTS.md': 'Mine.' });
  await loop.ask('answer', { text: 'Go on.' });
  await loop.reaches('incomplete');
  expect(loop.turns.find(({ node }) => node === 'b').prompt).toMatch(/The task a failed.*\n\| first, second/);
  await loop.ask('retry', { node: 'a' });
  await loop.reaches('completed');
  expect(loop.turns.at(-1).prompt.match(/^\| added .*/gm)).toEqual([
    '| added a.txt',
    '| added first',
    '| added second',
  ]);
});

test.each(['a pause', 'any command after a crash'])(
  'checks that a gate has swapped are put back by %s',
  async (how) => {
    const gate = held();
    const files = { 'test/check.sh': `${gate.command}\n` };
    const loop = await gitLoop(
      { a: { gate: { command: 'sh test/check.sh' } } },
      { files, roles: { a: (turn) => turn.write(GUTTED) } },
    );
    await expect.poll(gate.starts).toBe(1);
    if (how === 'a pause') await loop.ask('pause');
    else await loop.driver.stop().then(() => lmas(loop.dir, ['loop', 'status']));
    expect(loop.read('test/check.sh')).toBe('exit 0\n');
    gate.release();
    await loop.restart();
    await loop.ask('resume');
    await loop.reaches('completed');
  },
);

test('identical gates run once on the final tree, and not at all if it has not changed', async () => {
  const [shared, last] = [held(), held()];
  for (const gate of [shared, last]) gate.release();
  const loop = await gitLoop({
    a: { gate: { command: shared.command } },
    b: { gate: { command: shared.command } },
    c: { gate: { command: last.command } },
  });
  await loop.reaches('completed');
  expect([shared.starts(), last.starts()]).toEqual([3, 1]);
});

test('what a gate leaves running ends with it, and a service with its attempt', async () => {
  const nodes = {
    a: {
      gate: {
        command:
          'until [ -s service.log ]; do sleep 0.02; done; kill -0 $(cat service.log); sleep 600 & echo $! > gate.log',
      },
    },
    b: {},
  };
  const pids = () => ['gate.log', 'service.log'].map((file) => isAlive(Number(loop.read(file))));
  const a = (turn) =>
    turn.write({ 'a.txt': '' }) ?? turn.start('echo $$ > service.log; exec sleep 600', { service: true });
  const loop = await gitLoop(nodes, { roles: { a, b: (turn) => turn.write({ seen: String(pids()) }) } });
  await loop.reaches('completed');
  expect([loop.read('seen'), loop.log.state.nodes.get('a').whyUnchecked]).toEqual([
    'false,false',
    expect.stringContaining('service'),
  ]);
});

test("a gate runs in its dir with CI set, and cannot take the user's decisions", async () => {
  const skip = `env -u LMAS_ROLE_OF ${process.execPath} ${BIN} loop skip a 2> ../refusal.log`;
  const loop = await gitLoop(
    { a: { gate: { dir: 'pkg', command: `test "$CI" = true; test -e here; ! ${skip}` } } },
    { files: { 'pkg/here': '' } },
  );
  await loop.reaches('completed', { nodes: [{ status: 'DONE' }] });
  expect([
    loop.read('refusal.log'),
    runStore(loop.driver.project).open(runStore(loop.driver.project).ids()[0]).format,
  ]).toEqual([expect.stringContaining('a decision for the user'), 2]);
});
