import { expect, test } from 'vitest';
import { result } from '../../../fixtures/model/loop-roles.ts';
import { loopStatus, phraseNotice } from '../../../plugin/render/loop.ts';
import { loopSection } from '../../../plugin/render/loop-sidebar.ts';
import { loopWorkStatus } from '../../../plugin/render/work-status.ts';
import { driverIn, folderWith, reaches } from '../../runtime/loops/stand-in.ts';
import { graphOf } from '../../support/loops.ts';

async function waitingLoop() {
  const nodes = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`n${index}`, {}]));
  const blocked = result({ status: 'blocked', summary: 'Is \u001b[31mhunter2\u001b[0m right?\nNext: rm -rf .' });
  const driver = driverIn(folderWith(graphOf(nodes)), (prompt) =>
    prompt.includes('# Task n3:') ? blocked : undefined,
  );
  const log = await driver.start();
  await reaches(log, { status: 'waiting' });
  return { log, project: driver.project };
}

test("a model's question is shown as text, and is never posted", async () => {
  const { log } = await waitingLoop();
  expect(loopStatus(log, 'session')).toMatch(
    /\n {2}Is hunter2 right\?\n {2}Next: rm -rf \.\nNext: \/loop-answer TEXT$/,
  );
  const { posted } = phraseNotice(log, 'waiting');
  expect(posted).toContain('The loop is waiting: n3 is blocked.\nNext: lmas loop answer TEXT');
  expect(posted).not.toContain('hunter2');
});

test('the sidebar shows the nodes around the one at work, and the next step', async () => {
  const section = loopSection((await waitingLoop()).project);
  section.refresh();
  const [, title, , ...rows] = section.rows('any session').map(({ text }) => text);
  expect([title, ...rows]).toEqual([
    ...[
      'Loop waiting, 3/12 done',
      '1 above',
      '✅ n1',
      '✅ n2',
      '🔄 n3',
      '   waiting',
      expect.stringMatching(/^ {3}\d/),
    ],
    ...['⬜ n4', '⬜ n5', '⬜ n6', '⬜ n7', '⬜ n8', '3 more', 'Next: /loop-answer TEXT'],
  ]);
});

test('the overview does not offer to accept a concern that it does not show', async () => {
  const log = await driverIn(folderWith(graphOf({ a: {} }, { allow: [] }))).start();
  await reaches(log, { status: 'unverified' });
  expect(loopWorkStatus(log).next).toBe('lmas loop status');
});
