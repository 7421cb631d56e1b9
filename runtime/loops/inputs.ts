import { relative, resolve } from 'node:path';
import type { Flags, Inputs } from '../../machines/loop/events.ts';
import { withFlags } from '../../machines/loop/models.ts';
import { loadGraph } from '../graphs/read.ts';
import { sha256 } from '../hash.ts';
import type { Project } from '../ports/project.ts';
import { readInput } from '../system/input.ts';
import type { LoopLog } from './store.ts';
import { readGuidance, readTemplates } from './templates.ts';

/** Reads and checks all that can be checked without an agent. `file` is relative to `cwd`. */
export function readInputs(
  { root }: Project,
  file: string | undefined,
  cwd: string,
  flags: Flags = {},
): Inputs & { warnings: string[] } {
  const { path, text, graph, warnings } = loadGraph(root, file, cwd);
  return {
    file: { path: relative(root, path), sha256: sha256(text) },
    graph: withFlags({ graph, flags }),
    flags,
    templates: readTemplates(root),
    guidance: readGuidance(root),
    warnings,
  };
}

export function graphPath({ state: { opening } }: LoopLog): string {
  return resolve(opening.root, opening.file.path);
}

/** Whether the loop's file is there, and no longer says what the loop runs. */
export function isGraphChanged(log: LoopLog): boolean {
  const { file } = log.state.opening;
  return log.world.store.exists(graphPath(log)) && sha256(readInput(graphPath(log), file.path).text) !== file.sha256;
}
