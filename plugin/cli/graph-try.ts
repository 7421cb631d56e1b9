import { relative } from 'node:path';
import { loadGraph } from '../../runtime/graphs/read.ts';
import { tryGates } from '../../runtime/graphs/try.ts';
import { sha256 } from '../../runtime/hash.ts';
import { findProject } from '../../runtime/system/project.ts';
import { oneLine } from '../../runtime/text.ts';
import { requireGoAhead } from '../commands/graph-go-ahead.ts';
import { describeTrials } from '../render/graph-try.ts';
import { isConfirmed } from './ask.ts';
import { maySubmit } from './ask-slurm.ts';
import { loopOfFile } from './graph-loop.ts';
import { report } from './output.ts';
import { abortOnSignal } from './signals.ts';

export type TryFlags = { yes?: boolean; json?: boolean };

export async function tryGraph(file: string | undefined, flags: TryFlags): Promise<void> {
  const project = findProject('.');
  const { path, name, text, graph, warnings } = loadGraph(project.root, file, process.cwd());
  for (const warning of warnings) console.error(warning);
  const read = { path: relative(project.root, path), sha256: sha256(text) };
  await requireGoAhead(project, read, (question) => isConfirmed(flags, question));
  const gates = await tryGates(project, graph, {
    env: process.env,
    signal: abortOnSignal('No further gate was tried.', 130),
    maySubmit: (node) => maySubmit(flags, node),
    onStart: ({ id }) => console.error(oneLine(`Trying the gate of ${id}`)),
  });
  report(flags, { file: name, gates }, () => describeTrials(name, gates, loopOfFile(project, path) !== undefined));
  if (gates.some(({ verdict }) => verdict === 'cannot-run')) process.exitCode = 1;
}
