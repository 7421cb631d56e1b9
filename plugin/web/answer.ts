import * as z from 'zod';
import { explain } from '../../runtime/errors.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { maskedJson } from './mask.ts';
import { diffView } from './views/diff.ts';
import { eventsView, momentView } from './views/events.ts';
import { loopPageView, nodeView } from './views/loop.ts';
import { outputView } from './views/output.ts';
import { logsView, workView } from './views/overview.ts';
import { projectWithKey, type ViewRequest } from './views/place.ts';
import { reviewView } from './views/review.ts';
import { runView } from './views/run.ts';

/** Each gives the `data` of one part of the page, and the `paths` that change when that does. */
const VIEWS = {
  work: workView,
  logs: logsView,
  loop: loopPageView,
  node: nodeView,
  diff: diffView,
  run: runView,
  output: outputView,
  review: reviewView,
  events: eventsView,
  moment: momentView,
} satisfies Record<string, (request: ViewRequest) => Promise<{ data: object; paths: string[] }>>;

export type ViewName = keyof typeof VIEWS;

/** `now` is the server's clock when it read the data. */
export type ViewData<Name extends ViewName> = Awaited<ReturnType<(typeof VIEWS)[Name]>>['data'] & { now: number };

const Count = z.coerce.number().int().min(0).optional();

export const Query = z.object({
  view: z.enum(Object.keys(VIEWS) as ViewName[]),
  project: z.string().optional(),
  id: z.string().optional(),
  node: z.string().optional(),
  kind: z.enum(['run', 'loop', 'review']).optional(),
  file: z.string().optional(),
  /** An event's number, a page's, or a position in a file. */
  at: Count,
});
export type Query = z.infer<typeof Query>;

/** `json` is what may leave the server: `data` with its secrets masked. */
export type Answer = { data: object; paths: string[]; isError: boolean; json(): string };

export function answer(projects: Project[], query: Query): Promise<Answer> {
  return answerWith(projects, query.project, () => VIEWS[query.view]({ ...query, projects }));
}

/** What `read` gives or throws, for the project with that key, or for all of them. */
export async function answerWith(
  projects: Project[],
  key: string | undefined,
  read: () => Promise<{ data: object; paths?: string[] }>,
): Promise<Answer> {
  const { data, paths = [] } = await read().catch((error: unknown) => ({ data: { error: explain(error) }, paths: [] }));
  const now = Date.now();
  const concerned = projectWithKey(projects, key);
  return {
    data,
    paths,
    isError: 'error' in data,
    json: () => maskedJson({ ...data, now }, concerned ? [concerned] : projects),
  };
}
