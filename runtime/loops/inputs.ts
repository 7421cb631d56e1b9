import { relative } from 'node:path';
import type { Flags, Inputs } from '../../machines/loop/events.ts';
import { withFlags } from '../../machines/loop/models.ts';
import { loadGraph } from '../graphs/read.ts';
import { sha256 } from '../hash.ts';
import type { Project } from '../ports/project.ts';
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
