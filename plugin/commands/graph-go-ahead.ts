import type { Inputs } from '../../machines/loop/events.ts';
import type { NodeState } from '../../machines/loop/state.ts';
import { LmasError } from '../../runtime/errors.ts';
import { type EditorOptions, lastEditors } from '../../runtime/loops/editors.ts';
import { type LoopLog, loopStore } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { printable } from '../../runtime/text.ts';
import { loopContext } from './loop-context.ts';

const MOST_LINES = 40;

/** Asks the user about a graph that a node has edited. Without it, such a graph is refused. */
export type Confirm = (question: string) => Promise<boolean>;

/** A node could otherwise write its own gates. */
export async function requireGoAhead(
  project: Project,
  file: Pick<Inputs['file'], 'path' | 'sha256'>,
  confirm: Confirm | undefined,
  options: EditorOptions = {},
): Promise<void> {
  const found = lastEditors(project, file, options);
  if (!found) return;
  const { log, editors } = found;
  const what = `${file.path} changed while the node ${editors.map(({ spec }) => spec.id).join(', ')} was at work.`;
  const edit = await editOf(project, log, editors, file.path);
  if (await confirm?.([what, ...edit, 'Use the file as it is now?'].join('\n'))) return;
  throw new LmasError(
    [`Nothing was done: ${what}`, ...edit],
    'Read the file. If it says what you want, repeat the command with --yes.',
  );
}

/** The changed lines. An archived loop has no snapshots to show them from. */
async function editOf(project: Project, log: LoopLog, [editor]: NodeState[], path: string): Promise<string[]> {
  const work = editor?.work;
  if (!work || log.readOnly || !loopStore(project).ids().includes(log.id)) return [];
  const tree = loopContext(project, log).workspaces.project;
  const text = (await tree.read(work.isBusy ? await tree.snapshot() : work.last.tree, path))?.toString();
  const { patch = '' } = await tree.diff(work.base.tree, await tree.withFiles(work.base.tree, new Map([[path, text]])));
  return printable(patch)
    .split('\n')
    .filter((line) => /^[-+](?![-+]{2} )/.test(line))
    .slice(0, MOST_LINES);
}
