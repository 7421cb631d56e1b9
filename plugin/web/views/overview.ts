import { inCreationOrder } from '../../../runtime/log/ids.ts';
import { listFolder } from '../../../runtime/log/store.ts';
import { knownProjectsDir } from '../../../runtime/system/known-projects.ts';
import { followOverview } from '../../commands/overview.ts';
import { nameOf } from '../../commands/projects.ts';
import { rowOf } from '../../commands/recent-work.ts';
import type { Overview, OverviewRow, ProjectName } from '../../render/overview-rows.ts';
import { shownLoop } from './loop.ts';
import { placesIn, requireProject, type ViewRequest } from './place.ts';
import { reviewStepTitle } from './review-step.ts';

type WorkData = Overview & { projects: ProjectName[]; problems: string[] };
type LogsData = {
  project: ProjectName;
  rows: (OverviewRow & { isArchived: boolean })[];
  total: number;
  page: number;
  pages: number;
};

const MOST_ENDED = 20;
const PAGE = 50;

const lookAtAll = followOverview({ mostEnded: MOST_ENDED, catchUp: false, isAcross: true, keptLoop: shownLoop });

export async function workView({ projects }: ViewRequest): Promise<{ data: WorkData; paths: string[] }> {
  const { overview, problems, paths } = await lookAtAll(projects);
  return { data: { ...overview, projects: projects.map(nameOf), problems }, paths: [knownProjectsDir(), ...paths] };
}

/** One page of all of a project's logs, the latest first. `kind` narrows them to one kind. */
export async function logsView(request: ViewRequest): Promise<{ data: LogsData; paths: string[] }> {
  const project = requireProject(request);
  const places = placesIn(project).filter(({ kind }) => (request.kind ?? kind) === kind);
  const placeById = new Map(
    places.flatMap((place) => listFolder(project.world, place.logs.store.dir).map((id) => [id, place] as const)),
  );
  const pages = Math.max(1, Math.ceil(placeById.size / PAGE));
  const page = Math.min(request.at ?? 0, pages - 1);
  const rows: LogsData['rows'] = [];
  for (const id of inCreationOrder([...placeById.keys()])
    .reverse()
    .slice(page * PAGE, (page + 1) * PAGE)) {
    const place = placeById.get(id);
    if (!place) continue;
    const row = await rowOf(place.logs.open(id));
    const title = (row.partOf && reviewStepTitle({ ...place, id })) || row.title;
    rows.push({ ...row, title, next: undefined, project: nameOf(project), isArchived: place.isArchived });
  }
  return { data: { project: nameOf(project), rows, total: placeById.size, page, pages }, paths: [] };
}
