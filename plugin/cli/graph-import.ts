import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { chooseDestination, saveGraph } from '../../runtime/graphs/destination.ts';
import { importPlan } from '../../runtime/graphs/import/import.ts';
import { readInput } from '../../runtime/system/input.ts';
import { findProject } from '../../runtime/system/project.ts';
import { oneLine } from '../../runtime/text.ts';
import { describeImport } from '../render/graph-preview.ts';
import { report } from './output.ts';

export type ImportFlags = { output?: string; force?: boolean; tag?: string; json?: boolean };

/** Spec Kit keeps these beside its tasks.md, whose tasks are too short to be done without them. */
const SPEC_KIT_FILES = ['spec.md', 'plan.md'];

const MOST_NOTES_SHOWN = 20;

export function importGraph(source: string, flags: ImportFlags): void {
  const { root } = findProject('.');
  const name = relative(root, resolve(source));
  const { text: plan } = readInput(resolve(source), source);
  const destination = chooseDestination({ root, cwd: process.cwd(), source, output: flags.output, force: flags.force });
  const companions = SPEC_KIT_FILES.map((file) => join(dirname(name), file)).filter(
    (path) => path !== name && existsSync(resolve(root, path)),
  );
  const { format, text, graph, notes } = importPlan({ name, text: plan, companions }, flags.tag);
  saveGraph(destination, text);
  for (const note of notes.slice(0, MOST_NOTES_SHOWN)) console.error(oneLine(`${source}: ${note}`));
  if (notes.length > MOST_NOTES_SHOWN) console.error(`All ${notes.length} notes are at the top of the graph file.`);
  report(flags, { file: destination.name, format, graph, notes }, () =>
    describeImport(destination.name, format, graph),
  );
}
