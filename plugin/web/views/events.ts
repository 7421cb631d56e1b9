import { viewLoop } from '../../../machines/loop/view.ts';
import type { Link } from '../../../machines/review/chain.ts';
import { LmasError } from '../../../runtime/errors.ts';
import type { Step } from '../../../runtime/log/event-log.ts';
import { viewReview } from '../../../runtime/reviews/view.ts';
import { rowOf } from '../../commands/recent-work.ts';
import { isOfKind } from '../../commands/work.ts';
import type { WorkRow } from '../../render/overview-rows.ts';
import { edgesOf, type GraphData } from './loop.ts';
import { findPlace, type Heading, headingOf, keptOpen, type ViewRequest } from './place.ts';

export type EventRow = { seq: number; at: number; type: string; by: string; before?: string; after: string };

/** `events` are one page of the `total`. `torn` records were left unfinished by their writers. */
type EventsData = { heading: Heading; row: WorkRow; events: EventRow[]; total: number; torn: number };

type MomentData = { event: EventRow; record: object; state: string; graph?: GraphData; chain?: Link[] };

const PAGE = 100;

/** The page of a log's events that has event `at`, or the last page. Any log opens, as far as it can be read. */
export async function eventsView(request: ViewRequest): Promise<{ data: EventsData; paths: string[] }> {
  const place = findPlace(request);
  const { work, rows } = keptOpen(place, 'events', () => {
    const rows: EventRow[] = [];
    return { rows, work: place.logs.open(place.id, { onStep: (step) => rows.push(eventRow(step)) }) };
  });
  const log = work.log.refresh();
  const first = PAGE * Math.floor(Math.max(0, Math.min(request.at ?? Infinity, rows.length - 1)) / PAGE);
  const data = {
    heading: headingOf(place, log),
    row: await rowOf(work),
    events: rows.slice(first, first + PAGE),
    total: rows.length,
    torn: log.torn + (log.endsUnterminated ? 1 : 0),
  };
  return { data, paths: [log.file] };
}

/** Event `at`, and the state that the log replays to with it. */
export async function momentView(request: ViewRequest): Promise<{ data: MomentData; paths: string[] }> {
  const { logs, id } = findPlace(request);
  const steps: Step[] = [];
  const { log } = logs.open(id, { through: request.at, onStep: (step) => steps.splice(0, 1, step) });
  const [step] = steps;
  if (!step) throw new LmasError(`${id} has no event that can be read.`, '`lmas loop cleanup` archives it.');
  const data: MomentData = { event: eventRow(step), record: step.record, state: log.definition.describe(log.state) };
  if (isOfKind(log, 'review')) data.chain = viewReview(log.state).chain;
  if (isOfKind(log, 'loop')) {
    const { state } = log;
    data.graph = { nodes: viewLoop(state, true, step.record.at).nodes, edges: edgesOf(state) };
  }
  return { data, paths: [] };
}

function eventRow({ record: { seq, at, type, by }, before, after }: Step): EventRow {
  return { seq, at, type, by, before, after };
}
