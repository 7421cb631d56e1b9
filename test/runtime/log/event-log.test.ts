import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runDefinition } from '../../../machines/run/log.ts';
import { EventLog } from '../../../runtime/log/event-log.ts';
import { realWorld } from '../../../runtime/system/world.ts';
import { created, HANDOFF, started, succeeded } from '../../machines/run/fold.ts';
import { tempFolder } from '../../support/cli.ts';

const SEEDED = { seed: 20_260_701, numRuns: 40 };

const text = fc.string({ unit: 'grapheme', maxLength: 12 }).map((word) => `${word}\t\n猫`);
const anyEvent = fc.oneof(
  fc.constantFrom(started, succeeded, { type: 'run.orphaned' }, { type: 'wake.stored' }, { type: 'notice.sending' }),
  text.map((message) => ({ type: 'handoff.consulted', action: 'status', message })),
  text.map((claim) => ({ type: 'wake.sending', claim })),
  text.map((reason) => ({ type: 'wake.stranded', reason, retryAt: 1 })),
  text.map((reason) => ({ type: 'run.stopping', outcome: 'cancelled', reason, killAt: 1 })),
  fc.constantFrom('lost', 'cancelled').map((outcome) => ({ type: 'run.ended', outcome, endedAt: 1 })),
);
const history = fc.array(anyEvent, { minLength: 10, maxLength: 25 });

const newLog = () =>
  EventLog.create(realWorld, runDefinition, tempFolder(), created({ handoff: HANDOFF, notify: true }));
const reopen = (log, options?) => new EventLog(realWorld, runDefinition, log.dir, options);
const gist = ({ state: { run, handoff, isNoticeOwed } }) =>
  JSON.stringify([run.value, run.context, handoff.value, handoff.context, isNoticeOwed]);

/** A log of those events that it accepts, with its size and state after each record. */
function written(events) {
  const log = newLog();
  const mark = () => ({ size: readFileSync(log.file).length, gist: gist(log) });
  const marks = [mark()];
  for (const event of events) if (log.offer(event)) marks.push(mark());
  return { log, marks, bytes: readFileSync(log.file) };
}

test('any prefix of a log replays to the state that its writer had then', () => {
  fc.assert(
    fc.property(history, (events) => {
      const { log, marks } = written(events);
      expect(marks.map((_, through) => gist(reopen(log, { through })))).toEqual(marks.map((mark) => mark.gist));
    }),
    SEEDED,
  );
});

test('a log cut at any byte loses at most its last record, and can be appended to', () => {
  fc.assert(
    fc.property(history, fc.array(fc.nat(), { minLength: 8, maxLength: 8 }), (events, picks) => {
      const { log, marks, bytes } = written(events);
      const edges = [bytes.length - 1, marks[0].size + 1].filter((cut) => cut >= marks[0].size && cut <= bytes.length);
      for (const cut of [
        ...edges,
        ...picks.map((pick) => marks[0].size + (pick % (bytes.length - marks[0].size + 1))),
      ]) {
        writeFileSync(log.file, bytes.subarray(0, cut));
        const whole = marks.filter(({ size }) => size <= cut);
        const cutLog = reopen(log);
        expect([cutLog.readOnly, gist(cutLog)]).toEqual([undefined, whole.at(-1).gist]);

        expect(cutLog.offer({ type: 'handoff.released', reason: 'after the cut' })).toBe(true);
        const torn = cut === whole.at(-1).size ? 0 : 1;
        expect(reopen(log)).toMatchObject({ readOnly: undefined, length: whole.length + 1, torn });
      }
    }),
    SEEDED,
  );
});

test('racing writers agree on every record, and on who wrote it', () => {
  const move = fc.record({ writer: fc.nat(2), event: anyEvent, looksFirst: fc.boolean() });
  fc.assert(
    fc.property(fc.array(move, { minLength: 20, maxLength: 40 }), (moves) => {
      const first = newLog();
      const writers = [first, reopen(first), reopen(first)];
      const won = moves.filter(({ writer, event, looksFirst }) => {
        const log = looksFirst ? writers[writer].refresh() : writers[writer];
        return runDefinition.accepts(log.state, { ...event, at: 0 }) && log.tryAppend(event);
      });

      const records = [];
      const reader = reopen(first, { onStep: ({ record }) => records.push(record) });
      expect(records.slice(1)).toMatchObject(won.map(({ event }) => event));
      expect(writers.map((log) => gist(log.refresh()))).toEqual(writers.map(() => gist(reader)));
    }),
    SEEDED,
  );
});

test('a log cut inside its first record never began', () => {
  const log = newLog();
  writeFileSync(log.file, readFileSync(log.file).subarray(0, -1));
  expect(reopen(log)).toMatchObject({ isReadable: false, readOnly: undefined });
});

test.each([
  ['{"seq":2', 'record 2 does not parse'],
  ['{"seq":3,"id":"a","at":1,"by":"x","type":"run.orphaned"}', 'record 2 is missing'],
  ['{"seq":2,"id":"a","at":1,"by":"x","type":"run.ended"}', 'record 2 is not a valid "run.ended"'],
  [
    '{"seq":2,"id":"a","at":1,"by":"x","type":"wake.stored"}',
    'record 2 is "wake.stored", which cannot happen in state "running/waiting"',
  ],
])('%s damages the log: it is shown up to there, and refuses to be written', (record, reason) => {
  const log = newLog();
  log.offer(started);
  appendFileSync(log.file, `\t${record}\n`);

  expect(log.refresh().readOnly).toEqual({ kind: 'damaged', reason });
  expect(log.state.run.value).toBe('running');
  expect(() => log.offer(succeeded)).toThrow(/lmas log .* lmas loop cleanup|`lmas loop cleanup`/);
});

test('a newer format is not acted on, and asks for an upgrade', () => {
  const log = newLog();
  writeFileSync(log.file, readFileSync(log.file, 'utf8').replace('"format":1', '"format":3'));
  expect(() => reopen(log).assertOurs()).toThrow('format 3, and this lmas knows format 2. Upgrade lmas.');
});

test('a record that needs a newer lmas is no damage, whatever it holds', () => {
  const log = newLog();
  appendFileSync(log.file, `\t${JSON.stringify({ seq: 1, id: 'x', at: 1, by: 'new', type: 'run.new', needs: 3 })}\n`);
  expect(log.refresh().readOnly?.kind).toBe('newer');
  expect(() => log.offer(started)).toThrow('Upgrade lmas.');
});

test('migrating changes the format and no other byte, and a reader that is under way reads on', () => {
  const log = newLog();
  const reader = reopen(log);
  const before = readFileSync(log.file, 'utf8');
  log.migrate();
  expect(readFileSync(log.file, 'utf8')).toBe(before.replace('"format":1', '"format":2'));
  log.offer(started);
  expect([reopen(log).format, reader.refresh().state.run.value]).toEqual([2, 'running']);
});

test('an event that the machine refuses is never written', () => {
  const log = newLog();
  expect(() => log.tryAppend(succeeded)).toThrow('"run.ended" cannot happen');
  expect(reopen(log)).toMatchObject({ length: 1, readOnly: undefined });
});
