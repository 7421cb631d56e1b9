import { cpSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { result } from '../../../fixtures/model/loop-roles.ts';
import { loopDefinition } from '../../../machines/loop/log.ts';
import { loopPatch } from '../../../plugin/commands/loop-work.ts';
import { EventLog } from '../../../runtime/log/event-log.ts';
import { answerLoop, resumeIfOpen } from '../../../runtime/loops/requests.ts';
import { loopStore, loopView } from '../../../runtime/loops/store.ts';
import { undoNode } from '../../../runtime/loops/undo.ts';
import { packagePath } from '../../../runtime/package.ts';
import { findProject } from '../../../runtime/system/project.ts';
import { realWorld } from '../../../runtime/system/world.ts';
import { tempFolder } from '../../support/cli.ts';
import { eventsOf } from '../../support/runs.ts';
import { write } from '../git/project.ts';
import { driverIn } from './stand-in.ts';

// 0.1.0 wrote this log. Cut short at any record, it is what a crash of 0.1.0 at that moment would have left.
const FIXTURE = packagePath('fixtures/logs/loop-every-state');
const FILES = { index: 'index.txt', export: 'export.txt' };

/** The length of the log at which each unfinished state is first reached. */
function cuts() {
  const lengths = new Map();
  for (let through = 0; through < eventsOf(FIXTURE).length - 1; through += 1) {
    const { loop, active, preparation, nodes } = new EventLog(realWorld, loopDefinition, FIXTURE, { through }).state;
    const { value, context } = [...active][0]?.snapshot ?? {};
    const words = [
      loop.value,
      !preparation && 'unprepared',
      value ?? `${nodes.get('index').snapshot.value} first`,
      context?.conversation.turn && 'in a turn',
      context?.gate && !context.gate.result && 'in a gate',
    ];
    const name = words.filter(Boolean).join(', ');
    if (!lengths.has(name)) lengths.set(name, through + 1);
  }
  return [...lengths];
}

/** A project of this user's as it was after `length` records. */
function projectAt(length, edit = (text) => text) {
  const root = tempFolder('project-');
  const store = loopStore(findProject(root));
  const id = 'loop_20261231T231927+0000_1785_4731';
  const dir = `${store.dir}/${id}`;
  cpSync(FIXTURE, dir, { recursive: true });
  renameSync(`${dir}/graph.yaml`, `${root}/graph.yaml`);
  const [first, ...rest] = edit(readFileSync(`${dir}/events.jsonl`, 'utf8'))
    .replaceAll('/home/me/project', root)
    .split('\n')
    .slice(0, length);
  const opening = { ...JSON.parse(first), owner: realWorld.store.claim(dir) };
  writeFileSync(`${dir}/events.jsonl`, [`\t${JSON.stringify(opening)}`, ...rest, ''].join('\n'));
  const ended = rest
    .map((line) => JSON.parse(line))
    .filter(({ type, result }) => type === 'turn.ended' && result.kind === 'work' && result.status === 'done');
  if (ended.length > 1) write(root, { [FILES.index]: 'notes\n' });
  if (ended.length > 3) write(root, { [FILES.export]: 'notes\n' });
  return { root, log: store.open(id) };
}

test.each(cuts())('a loop that 0.1.0 left as "%s" is migrated and finished', async (_, length) => {
  const { root, log } = projectAt(length);
  const wasDone = log.state.frontier.status('index') === 'DONE';
  const answer = result({
    status: 'done',
    items: [{ n: 1, met: true }],
    findings: [],
    cause: 'None.',
    advice: 'Write it.',
  });
  const driver = driverIn(root, () => {
    const [{ spec, snapshot }] = log.refresh().state.active;
    if (snapshot.value === 'executing') write(root, { [FILES[spec.id]]: 'notes\n' });
    return answer;
  });
  await resumeIfOpen(driver.contextOf(log));
  if (loopView(log).question) answerLoop(log, 'notes/');
  await expect.poll(() => loopDefinition.isFinished(log.refresh().state) && loopView(log).status).toBe('completed');
  expect([eventsOf(log.dir)[0].format, log.readOnly]).toEqual([2, undefined]);
  if (wasDone) expect(driver.prompts.join()).not.toContain('# Task index');
});

test('a node whose changes 0.1.0 did not record is neither undone nor shown as empty', async () => {
  // With no review, a node's work ends on the tree that it began with.
  const withOneTree = (text) => text.replace(/"(base|tree)":"\w+"/g, '"$1":"same"');
  const { root, log } = projectAt(eventsOf(FIXTURE).length, withOneTree);
  const context = driverIn(root).contextOf(log);
  await expect(undoNode(context, 'index')).rejects.toThrow('kept no record of its changes');
  await expect(loopPatch(context, undefined)).rejects.toThrow('kept no record of its changes');
  expect(loopView(log.refresh()).status).toBe('completed');
});
