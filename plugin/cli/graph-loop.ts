import { resolve } from 'node:path';
import { type LoopLog, latestLoop } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';

/** The project's latest loop, if it ran the graph at `path`. */
export function loopOfFile(project: Project, path: string): LoopLog | undefined {
  const log = latestLoop(project);
  return log?.isReadable && resolve(project.root, log.state.opening.file.path) === path ? log : undefined;
}
