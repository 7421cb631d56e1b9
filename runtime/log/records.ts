import * as z from 'zod';
import { Owner, type Typed } from '../../machines/log-definition.ts';
import type { OwnerMismatch, World } from '../ports/world.ts';

/** The newest format that this release reads. docs/log.md has the rules by which it grows. */
export const FORMAT = 2;

/** An event must not use these keys, nor `needs`, nor `format` and `owner` in an opening. */
export const Envelope = z.looseObject({
  seq: z.int(),
  id: z.string(),
  at: z.number(),
  by: z.string(),
  type: z.string(),
});
export type LogRecord = z.infer<typeof Envelope>;

export const Header = z.object({ format: z.int().min(1), owner: Owner });

/** Why a log may be read but not acted on. */
export type ReadOnlyReason = OwnerMismatch | { kind: 'damaged' | 'newer'; reason: string };

export function damaged(reason: string): ReadOnlyReason {
  return { kind: 'damaged', reason };
}

/** Ask this before parsing the record, since a newer one need not fit any schema here. */
export function whyNewer(record: LogRecord): ReadOnlyReason | undefined {
  const needs = record.seq === 0 ? record.format : record.needs;
  if (typeof needs !== 'number' || needs <= FORMAT) return undefined;
  return { kind: 'newer', reason: `it has format ${needs}, and this lmas knows format ${FORMAT}` };
}

export function nextStepFor({ kind }: ReadOnlyReason, id: string): string {
  return {
    damaged: `Read it with \`lmas log ${id}\`, or archive it with \`lmas loop cleanup\`.`,
    newer: 'Upgrade lmas.',
    copied: 'If it is yours, run `lmas adopt`, which first shows what would run.',
    remote: 'Run the command on that machine.',
  }[kind];
}

let writerRole = 'lmas';

/** Names this process in the records that it writes. */
export function writeAs(role: string): void {
  writerRole = role;
}

export function envelope({ clock }: World, seq: number, { type }: Typed): LogRecord {
  return { seq, id: clock.newId(), at: clock.now(), by: `${writerRole}:${process.pid}`, type };
}
